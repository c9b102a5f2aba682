#include "coppice/parallel/launch.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/parallel/mpi.hpp"

namespace coppice {
namespace {

/// The variables by which a launcher shows itself. Not all say how many processes they started.
struct Launcher {
  const char* rank;
  const char* size;
};

// Launchers inside a Slurm job inherit its variables, so they come before `srun`. A batch script
// has SLURM_PROCID too, but no step.
constexpr std::array<Launcher, 7> kLaunchers{{
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"PALS_RANKID", nullptr},
    {"PMIX_RANK", nullptr},
}};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct Launched {
  std::uint64_t rank;
  std::optional<std::uint64_t> size;
};

std::optional<Launched> find_launcher() {
  for (const Launcher& launcher : kLaunchers) {
    const auto rank = parse_natural(variable(launcher.rank));
    const auto size =
        launcher.size != nullptr ? parse_natural(variable(launcher.size)) : std::nullopt;
    if (rank && (size || launcher.size == nullptr)) {
      return Launched{*rank, size};
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_launcher(const std::string& problem) {
  if (!Launch::is_first_process()) {
    // The launcher kills all processes when one fails; the first must get to say why.
    std::this_thread::sleep_for(std::chrono::seconds(2));
  }
  throw Error(problem +
              ". Use the mpirun of the MPI that coppice was built with, or srun --mpi=pmix; for "
              "separate runs in each process, set COPPICE_MPI=off");
}

/// Open MPI aborts in MPI_Init under an `srun` that offers nothing it can speak.
void check_srun() {
#ifdef OPEN_MPI
  if (variable("SLURM_STEP_NUM_TASKS").empty() || !variable("PMIX_RANK").empty() ||
      !variable("FLUX_TASK_RANK").empty()) {
    return;
  }
  int provided = 0;
  int index = 0;
  bool speaks_pmi = false;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  for (const char* setting : {"pmix_s1_priority", "pmix_s2_priority", "pmix_cray_priority"}) {
    speaks_pmi |= MPI_T_cvar_get_index(setting, &index) == MPI_SUCCESS;
  }
  if (!speaks_pmi) {
    refuse_launcher("the launcher does not match the MPI library: Open MPI needs PMIx from srun");
  }
#endif
}

}  // namespace

Launch::Launch() {
  const std::string_view choice = variable("COPPICE_MPI");
  if (!choice.empty() && choice != "on" && choice != "off") {
    throw UsageError(fmt::format("COPPICE_MPI is {}; set it to on or off", in_quotes(choice)));
  }
  const std::optional<Launched> launched = find_launcher();
  int is_running = 0;
  MPI_Initialized(&is_running);
  if (is_running == 0) {
    if (choice == "off" || (choice.empty() && (!launched || launched->size == 1))) {
      return;
    }
    if (choice.empty()) {
      check_srun();
    }
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    started_mpi_ = true;

    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const auto expected = launched ? launched->size.value_or(launched->rank + 1) : 1;
    if (choice.empty() && size == 1 && expected > 1) {
      MPI_Finalize();
      refuse_launcher(
          "the launcher does not match the MPI library: it started several processes, but each "
          "is alone");
    }
  }
  world_ = make_communicator(MPI_COMM_WORLD);
}

Launch::~Launch() {
  world_ = Communicator();
  if (started_mpi_) {
    MPI_Finalize();
  }
}

bool Launch::is_first_process() {
  const std::optional<Launched> launched = find_launcher();
  return !launched || launched->rank == 0;
}

bool Launch::all_failed() const {
  if (world_.size() == 1) {
    return true;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  int is_done = 0;
  while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && is_done == 0 &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return is_done != 0;
}

void Launch::abort(int status) const {
  if (world_.size() > 1) {
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  std::_Exit(status);
}

}  // namespace coppice
