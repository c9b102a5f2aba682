#include "machine/kernels.hpp"

#if defined(__aarch64__)

#include <sys/auxv.h>
#include <sys/prctl.h>

#include <bit>

// clang-format off
#define CLOBBERED "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", \
                  "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", \
                  "v31", "p0", "cc", "memory"
// Repeats the code with \r for each of the numbers; \() ends that name.
#define EACH(NUMBERS, CODE) ".irp r," NUMBERS "\n" CODE "\n.endr\n"
#define EVEN "0,2,4,6,8,10,12,14,16,18,20,22"
#define ODD "1,3,5,7,9,11,13,15,17,19,21,23"
#define USE_SVE ".arch_extension sve\nptrue p0.b\n"

// Twenty-four chains of dependent instructions hide their latency. Register 31 stays 1.
#define COMPUTE(START, REG, FIRST, SECOND)                                       \
  [](const void* ones, std::uint64_t rounds) {                                   \
    asm volatile(START EACH(EVEN "," ODD ",31", "ldr " REG "\\r, [%1]")          \
                 ".p2align 6\n1:\n" EACH(EVEN, FIRST) EACH(ODD, SECOND)          \
                 "subs %0, %0, #1\nb.ne 1b\n"                                    \
                 : "+r"(rounds) : "r"(ones) : CLOBBERED);                        \
  }
#define OWN(REG, TYPE) REG "\\r\\()" TYPE
#define ONE(REG, TYPE) REG "31" TYPE
#define STEP(OP, REG, TYPE) OP " " OWN(REG, TYPE) ", " OWN(REG, TYPE) ", " ONE(REG, TYPE)
#define APART(START, WHOLE, REG, TYPE) \
  COMPUTE(START, WHOLE, STEP("fmul", REG, TYPE), STEP("fadd", REG, TYPE))
#define FUSED(START, WHOLE, CODE) COMPUTE(START, WHOLE, CODE, CODE)
#define SCALAR_FMA(REG) FUSED("", "q", "fmadd " REG "\\r, " REG "31, " REG "31, " REG "\\r")
#define NEON_FMA(TYPE) FUSED("", "q", "fmla " OWN("v", TYPE) ", " ONE("v", TYPE) ", " ONE("v", TYPE))
#define SVE_FMA(TYPE) \
  FUSED(USE_SVE, "z", "fmla " OWN("z", TYPE) ", p0/m, " ONE("z", TYPE) ", " ONE("z", TYPE))

// Goes through the first of PARTS parts of the block with %0, and through the second with %1.
#define SWEEP(PARTS, START, BODY, ADVANCE)                                         \
  [](void* block, std::size_t bytes) {                                             \
    const void* end = static_cast<char*>(block) + bytes / (PARTS);                 \
    const void* other = end;                                                       \
    asm volatile(START ".p2align 6\n1:\n" BODY ADVANCE "cmp %0, %2\nb.lo 1b\n"     \
                 : "+&r"(block), "+&r"(other) : "r"(end) : CLOBBERED);             \
  }
#define NEON_MOVE(OP, AT) \
  OP "p q0, q1, [" AT "]\n" OP "p q2, q3, [" AT ", #32]\n" \
  OP "p q4, q5, [" AT ", #64]\n" OP "p q6, q7, [" AT ", #96]\n"
#define NEON_ADVANCE(AT) "add " AT ", " AT ", #128\n"
#define SVE_MOVE(OP, AT) EACH("0,1,2,3,4,5,6,7", OP "r z\\r, [" AT ", #\\r, mul vl]")
#define SVE_ADVANCE(AT) "addvl " AT ", " AT ", #8\n"
#define MEMORY(START, MOVE, ADVANCE)                                              \
  {{1, SWEEP(1, START, MOVE("ld", "%0"), ADVANCE("%0"))},                         \
   {2, SWEEP(1, START, MOVE("ld", "%0") MOVE("st", "%0"), ADVANCE("%0"))},        \
   {1.5, SWEEP(2, START, MOVE("ld", "%1") MOVE("ld", "%0") MOVE("st", "%0"),      \
               ADVANCE("%0") ADVANCE("%1"))}}
// clang-format on

namespace coppice {

std::vector<InstructionSet> usable_instruction_sets() {
  constexpr double kInstructions = 24;
  std::vector<InstructionSet> sets;
  const bool has_sve = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
  const unsigned bytes = has_sve ? prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK : 0;
  if (std::has_single_bit(bytes)) {
    const double doubles = kInstructions * bytes / 8;
    sets.push_back({"sve",
                    {{"vector FMA", kDouble, doubles * 2, SVE_FMA(".d")},
                     {"vector FMA", kSingle, doubles * 4, SVE_FMA(".s")},
                     {"vector", kDouble, doubles, APART(USE_SVE, "z", "z", ".d")},
                     {"vector", kSingle, doubles * 2, APART(USE_SVE, "z", "z", ".s")}},
                    MEMORY(USE_SVE, SVE_MOVE, SVE_ADVANCE)});
  }
  sets.push_back({"neon",
                  {{"vector FMA", kDouble, kInstructions * 4, NEON_FMA(".2d")},
                   {"vector FMA", kSingle, kInstructions * 8, NEON_FMA(".4s")},
                   {"vector", kDouble, kInstructions * 2, APART("", "q", "v", ".2d")},
                   {"vector", kSingle, kInstructions * 4, APART("", "q", "v", ".4s")}},
                  MEMORY("", NEON_MOVE, NEON_ADVANCE)});
  for (InstructionSet& set : sets) {
    set.compute.insert(set.compute.end(),
                       {{"scalar FMA", kDouble, kInstructions * 2, SCALAR_FMA("d")},
                        {"scalar FMA", kSingle, kInstructions * 2, SCALAR_FMA("s")},
                        {"scalar", kDouble, kInstructions, APART("", "q", "d", "")},
                        {"scalar", kSingle, kInstructions, APART("", "q", "s", "")}});
  }
  return sets;
}

}  // namespace coppice

#endif
