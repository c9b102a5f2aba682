#include "machine/kernels.hpp"

#if defined(__x86_64__)

// clang-format off
#define CLOBBERED "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                  "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory"
// Repeats the code with \r for each of the numbers.
#define EACH(NUMBERS, CODE) ".irp r," NUMBERS "\n" CODE "\n.endr\n"
#define ALL "0,1,2,3,4,5,6,7,8,9,10,11,12,13"

// Fourteen chains of dependent instructions hide their latency. Register 15 stays 1.
#define COMPUTE(MOVE, REG, BODY, END)                                  \
  [](const void* ones, std::uint64_t rounds) {                         \
    asm volatile(EACH(ALL ",15", MOVE " (%1), %%" REG "\\r")           \
                 ".p2align 6\n1:\n" BODY BODY "dec %0\njnz 1b\n" END   \
                 : "+r"(rounds) : "r"(ones) : CLOBBERED);              \
  }
#define APART(MULTIPLY, ADD) \
  EACH("0,2,4,6,8,10,12", MULTIPLY) EACH("1,3,5,7,9,11,13", ADD)
#define TWO_OPERANDS(OP) OP " %%xmm15, %%xmm\\r"
#define THREE_OPERANDS(OP, REG) OP " %%" REG "15, %%" REG "\\r, %%" REG "\\r"
#define SSE(TYPE) \
  COMPUTE("movups", "xmm", APART(TWO_OPERANDS("mul" TYPE), TWO_OPERANDS("add" TYPE)), "")
#define AVX(TYPE, REG) \
  COMPUTE("vmovups", REG, APART(THREE_OPERANDS("vmul" TYPE, REG), THREE_OPERANDS("vadd" TYPE, REG)), \
          "vzeroupper")
#define FMA(TYPE, REG) \
  COMPUTE("vmovups", REG, EACH(ALL, "vfmadd231" TYPE " %%" REG "15, %%" REG "15, %%" REG "\\r"), \
          "vzeroupper")

// Goes through the first of PARTS parts of the block, four registers at a time; %2 is a part's size.
#define SWEEP(PARTS, WIDTH, BODY, END)                                        \
  [](void* block, std::size_t bytes) {                                        \
    const std::size_t part = bytes / (PARTS);                                 \
    const void* end = static_cast<char*>(block) + part;                       \
    asm volatile(".p2align 6\n1:\n" BODY "add $4*" WIDTH ", %0\n"             \
                 "cmp %1, %0\njb 1b\n" END                                    \
                 : "+&r"(block) : "r"(end), "r"(part) : CLOBBERED);           \
  }
#define LOAD(MOVE, REG, WIDTH) EACH("0,1,2,3", MOVE " \\r*" WIDTH "(%0), %%" REG "\\r")
#define LOAD_OTHER(MOVE, REG, WIDTH) EACH("0,1,2,3", MOVE " \\r*" WIDTH "(%0,%2), %%" REG "1\\r")
#define STORE(MOVE, REG, WIDTH) EACH("0,1,2,3", MOVE " %%" REG "\\r, \\r*" WIDTH "(%0)")
#define MEMORY(MOVE, REG, WIDTH, END)                                                     \
  {{1, SWEEP(1, WIDTH, LOAD(MOVE, REG, WIDTH), END)},                                     \
   {2, SWEEP(1, WIDTH, LOAD(MOVE, REG, WIDTH) STORE(MOVE, REG, WIDTH), END)},             \
   {1.5, SWEEP(2, WIDTH, LOAD(MOVE, REG, WIDTH) LOAD_OTHER(MOVE, REG, WIDTH)              \
                         STORE(MOVE, REG, WIDTH), END)}}
// clang-format on

namespace coppice {

std::vector<InstructionSet> usable_instruction_sets() {
  constexpr double kInstructions = 28;
  const ComputeKernel scalar_double{"scalar", kDouble, kInstructions, SSE("sd")};
  const ComputeKernel scalar_single{"scalar", kSingle, kInstructions, SSE("ss")};

  std::vector<InstructionSet> sets;
  if (__builtin_cpu_supports("avx512f")) {
    sets.push_back({"avx512",
                    {{"vector FMA", kDouble, kInstructions * 16, FMA("pd", "zmm")},
                     {"vector FMA", kSingle, kInstructions * 32, FMA("ps", "zmm")},
                     {"vector", kDouble, kInstructions * 8, AVX("pd", "zmm")},
                     {"vector", kSingle, kInstructions * 16, AVX("ps", "zmm")}},
                    MEMORY("vmovaps", "zmm", "64", "vzeroupper")});
  }
  const bool has_fma = __builtin_cpu_supports("fma");
  if (__builtin_cpu_supports("avx")) {
    sets.push_back({"avx",
                    {{"vector", kDouble, kInstructions * 4, AVX("pd", "ymm")},
                     {"vector", kSingle, kInstructions * 8, AVX("ps", "ymm")}},
                    MEMORY("vmovaps", "ymm", "32", "vzeroupper")});
    if (has_fma) {
      sets.back().compute.push_back({"vector FMA", kDouble, kInstructions * 8, FMA("pd", "ymm")});
      sets.back().compute.push_back({"vector FMA", kSingle, kInstructions * 16, FMA("ps", "ymm")});
    }
  }
  for (std::size_t index = 0; has_fma && index < sets.size(); ++index) {
    sets[index].compute.push_back({"scalar FMA", kDouble, kInstructions * 2, FMA("sd", "xmm")});
    sets[index].compute.push_back({"scalar FMA", kSingle, kInstructions * 2, FMA("ss", "xmm")});
  }
  sets.push_back({"sse2",
                  {{"vector", kDouble, kInstructions * 2, SSE("pd")},
                   {"vector", kSingle, kInstructions * 4, SSE("ps")}},
                  MEMORY("movaps", "xmm", "16", "")});
  for (InstructionSet& set : sets) {
    set.compute.insert(set.compute.end(), {scalar_double, scalar_single});
  }
  return sets;
}

}  // namespace coppice

#elif !defined(__aarch64__)

std::vector<coppice::InstructionSet> coppice::usable_instruction_sets() { return {}; }

#endif
