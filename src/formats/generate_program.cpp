#include "formats/generate_program.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "formats/generate_dice.hpp"

namespace coppice::synthetic {
namespace {

using enum Law;

constexpr std::uint64_t kMebi = 1U << 20U;

/// Adiak's list of loaded libraries: the one long value of a real profile.
std::string library_list(std::initializer_list<std::string_view> names) {
  std::string list = "[linux-vdso.so.1";
  for (const std::string_view name : names) {
    list.append(",/opt/site/software/linux-x86_64/").append(name).append("/lib64/lib");
    list.append(name).append(".so.1");
  }
  return list + "]";
}

std::string many_libraries() {
  return library_list({"caliper", "adiak", "mpi",    "open-rte", "open-pal", "pmix",
                       "hwloc",   "event", "fabric", "ucp",      "uct",      "ucs",
                       "ibverbs", "numa",  "unwind", "papi",     "pfm",      "elf",
                       "dw",      "z",     "lzma",   "stdc++",   "gcc_s",    "m"});
}

Program sort_program() {
  return {.name = "parallel_sort",
          .regions = {{"parallel_sort", kNone, constant, 0.004},
                      {"create_input", 0, parallel, 0.05},
                      {"sort", 0, constant, 0.0002},
                      {"local_sort", 2, sorting, 0.02},
                      {"choose_splitters", 2, all_to_all, 0.0001},
                      {"MPI_Allgather", 4, collective, 0.001},
                      {"exchange", 2, parallel, 0.02},
                      {"MPI_Alltoallv", 6, all_to_all, 0.0015},
                      {"MPI_Barrier", 6, collective, 0.002},
                      {"merge_runs", 2, parallel, 0.12},
                      {"verify", 0, parallel, 0.015},
                      {"MPI_Reduce", 10, collective, 0.0004}},
          .ranks = {2, 4, 8, 16, 32, 64},
          .sizes = {kMebi, 4 * kMebi, 16 * kMebi, 64 * kMebi},
          .metadata = {{"algorithm", {"merge_sort", "sample_sort", "radix_sort"}},
                       {"compiler", {"gcc-12.2.0", "clang-16.0.6"}},
                       {"programming_model", {"MPI"}},
                       {"element_type", {"double"}},
                       {"element_bytes", {"8"}},
                       {"cluster", {"alder"}}},
          .minor_metadata = {{"input_order", {"random", "sorted", "reversed", "perturbed"}},
                             {"partition", {"batch", "short", "debug"}},
                             {"account", {"course", "research"}},
                             {"mpi_library", {"openmpi-4.1.4", "mpich-4.0.2"}},
                             {"time_limit_minutes", {"10", "30", "60"}},
                             {"memory_gib", {"64", "128", "256"}},
                             {"rack", {"1", "2", "3", "4", "5", "6", "7", "8"}},
                             {"kernel_release", {"5.14.0", "6.1.0"}},
                             {"turbo", {"on", "off"}},
                             {"file_system", {"lustre", "nfs"}}},
          .libraries = many_libraries(),
          .missing = 0.2};
}

Program solver_program() {
  return {.name = "flow_solver",
          .regions = {{"flow_solver", kNone, constant, 0.02},
                      {"setup", 0, constant, 0.05},
                      {"read_mesh", 1, serial, 0.04},
                      {"partition", 1, sorting, 0.03},
                      {"time_step", 0, constant, 0.01},
                      {"compute_fluxes", 4, parallel, 9},
                      {"solve_pressure", 4, parallel, 1},
                      {"multiply", 6, parallel, 11},
                      {"precondition", 6, parallel, 6},
                      {"MPI_Allreduce", 6, collective, 0.16},
                      {"exchange_halo", 4, boundary, 0.25},
                      {"MPI_Waitall", 10, boundary, 0.9},
                      {"write_output", 0, all_to_all, 0.012}},
          .ranks = {2, 4, 8, 16, 32, 64},
          .sizes = {8 * kMebi},
          .metadata = {{"compiler", {"gcc-12.2.0"}}, {"cluster", {"alder"}}, {"steps", {"200"}}},
          .minor_metadata = {{"rack", {"1", "2", "3", "4"}}},
          .libraries = library_list({"caliper", "mpi"})};
}

Program kernels_program() {
  return {.name = "kernel_suite",
          .regions = {{"kernel_suite", kNone, constant, 0.0005},
                      {"stream", 0, constant, 0.0001},
                      {"stream_copy", 1, parallel, 0.04},
                      {"stream_triad", 1, parallel, 0.06},
                      {"stream_dot", 1, parallel, 0.045},
                      {"stencil", 0, constant, 0.0001},
                      {"stencil_2d", 5, parallel, 0.14},
                      {"stencil_3d", 5, parallel, 0.32},
                      {"stencil_halo", 5, boundary, 0.03},
                      {"algorithm", 0, constant, 0.0001},
                      {"algorithm_scan", 9, parallel, 0.08},
                      {"algorithm_sort", 9, sorting, 0.025}},
          .ranks = {1},
          .sizes = {kMebi, 2 * kMebi, 4 * kMebi, 8 * kMebi},
          .metadata = {{"tuning", {"default"}},
                       {"compiler", {"gcc-12.2.0", "clang-16.0.6"}},
                       {"variant", {"sequential"}},
                       {"build_type", {"Release"}},
                       {"cxx_flags", {"-O3 -g -march=native -Wall -Wextra"}},
                       {"linker_flags", {""}},
                       {"suite_version", {"1.10"}},
                       {"size_unit", {"elements"}},
                       {"threads", {"1"}},
                       {"warm_up_runs", {"2"}},
                       {"operating_system", {"linux-x86_64"}},
                       {"cluster", {"birch"}}},
          .minor_metadata = {{"rack", {"1", "2", "3", "4"}}},
          .libraries = many_libraries()};
}

/// Different for each child of a parent. Names recur across the tree, as real ones do.
std::string child_name(NodeId parent, std::uint32_t child) {
  static constexpr std::array kVerbs = {"apply",  "assemble", "build", "check", "compute", "gather",
                                        "reduce", "refine",   "pack",  "scale", "update"};
  static constexpr std::array kNouns = {"block",  "cells", "edges",     "faces",    "field",
                                        "forces", "grid",  "gradients", "matrix",   "mesh",
                                        "rows",   "state", "particles", "residual", "weights"};
  // The two counts have no common factor, so each pair comes up once in a round.
  const std::uint64_t round = child / (kVerbs.size() * kNouns.size());
  const std::uint64_t pair = Dice{parent}.below(1000) + child;
  return std::string(kVerbs[pair % kVerbs.size()]) + '_' + kNouns[pair % kNouns.size()] +
         (round == 0 ? "" : '_' + std::to_string(round));
}

/// Cuts the tree, or grows it in preorder by a random walk that goes no deeper than `depth`.
void resize_tree(std::vector<Region>& regions, std::size_t size, std::size_t depth) {
  static constexpr std::array kLaws = {parallel, parallel, parallel, sorting, boundary, constant};
  struct Open {
    NodeId node = 0;
    std::uint32_t children = 0;
  };
  std::vector<Open> path(1);
  Dice dice{depth};
  while (regions.size() < size) {
    Open& parent = path.back();
    const Law law = kLaws[dice.below(kLaws.size())];
    const double scale = dice.between(0.2, 1);
    const double seconds = (law == sorting ? 0.01 : 0.2) * scale * scale * scale;
    regions.push_back({child_name(parent.node, parent.children++), parent.node, law, seconds});
    if (path.size() < depth && (path.size() == 1 || dice.chance(0.3))) {
      path.push_back({static_cast<NodeId>(regions.size() - 1)});
      continue;
    }
    while (path.size() > 1 && dice.chance(0.22)) {
      path.pop_back();
    }
  }
  regions.resize(size);
}

struct Choice {
  std::string_view name;
  Program (*make)();
  std::size_t depth;
};

constexpr std::array<Choice, 3> kPrograms = {
    {{"sort", sort_program, 24}, {"solver", solver_program, 24}, {"kernels", kernels_program, 2}}};

}  // namespace

Program program_of(const Recipe& recipe) {
  const bool kernel_shape = recipe.shape == "kernels";
  const char* const usual = kernel_shape ? "kernels" : "sort";
  const Choice& choice =
      entry_named(kPrograms, "program", recipe.program.empty() ? usual : recipe.program);
  Program program = choice.make();

  constexpr std::size_t kKernelSuiteSize = 74;
  const std::size_t usual_size = kernel_shape ? kKernelSuiteSize : program.regions.size();
  resize_tree(program.regions, recipe.nodes.value_or(usual_size), choice.depth);
  if (!recipe.ranks.empty()) {
    program.ranks = recipe.ranks;
  }
  if (!recipe.sizes.empty()) {
    program.sizes = recipe.sizes;
  }
  program.missing = recipe.missing.value_or(program.missing);
  for (const Recipe::Key& key : recipe.metadata) {
    const auto same_name = [&](const Recipe::Key& other) { return other.name == key.name; };
    std::erase_if(program.metadata, same_name);
    std::erase_if(program.minor_metadata, same_name);
  }
  program.metadata.insert(program.metadata.begin(), recipe.metadata.begin(), recipe.metadata.end());
  return program;
}

}  // namespace coppice::synthetic
