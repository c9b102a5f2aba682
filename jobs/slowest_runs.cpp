// A C++ job with a step of its own: for each node and job size, the profile that was slowest.
//
//   mpirun -n 3 build/bin/slowest_runs data/scaling slowest.h5

#include <algorithm>
#include <cmath>
#include <coppice/coppice.hpp>
#include <iostream>

namespace {

using namespace coppice;

Table slowest_runs(const Options& options, const Workspace& workspace) {
  const MetricColumn& metric = metric_of(options, workspace);
  const Grouping groups = grouping_of(options, workspace);
  // Each rank gets the whole samples of some nodes, so the table is the same at any number of
  // ranks.
  const Samples samples(workspace, groups, Combine::mean);
  const ColumnView values = samples.values(metric);
  const Buffer<double> times = values->reals();

  Buffer<Row> slowest(samples.size());
  for (std::size_t sample = 0; sample < samples.size(); ++sample) {
    const double* greatest = std::max_element(
        times.data() + samples.first_row(sample), times.data() + samples.first_row(sample + 1),
        [](double left, double right) { return std::isnan(left) || left < right; });
    slowest[sample] = std::isnan(*greatest) ? kNone : static_cast<Row>(greatest - times.data());
  }
  Table table = samples.keys();
  table.add({.name = "profile"}, gather(*samples.profiles(), slowest));
  table.add(field_of(metric), gather(*values, slowest));
  return table;
}

void analyse(MPI_Comm communicator, const char* input, const char* output) {
  register_op({.name = "slowest",
               .summary = "the slowest profile at each node",
               .effect = Op::Effect::table,
               .options = {kMetricOption, kByOption},
               .prepare = [](const Options& options) -> Work {
                 return [options](Workspace& workspace) {
                   workspace.set_table(options.text("name"), slowest_runs(options, workspace));
                 };
               }});

  Plan plan;
  plan.inputs.push_back({input});
  plan.output = output;
  plan.add("filter", "where = 'jobsize >= 4'");
  plan.add("slowest", "metric = 'Max time/rank' \n by = 'jobsize'");

  const Team team(make_communicator(communicator));
  const Outcome outcome = run(plan, team);
  if (team.ranks.is_root()) {
    std::cout << outcome.summary() << '\n';
  }
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: slowest_runs INPUT RESULT.h5\n";
    return 2;
  }
  // Only the calling thread uses MPI.
  int support = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &support);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // Any communicator serves. This one leaves rank 0, unless it is alone, free for other work.
  const int first = size > 1 ? 1 : 0;
  MPI_Comm analysts = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank >= first ? 0 : MPI_UNDEFINED, rank, &analysts);

  int status = 0;
  if (analysts != MPI_COMM_NULL) {
    try {
      analyse(analysts, words[1], words[2]);
    } catch (const Error& error) {  // On every rank of the communicator alike.
      status = 1;
      if (rank == first) {
        log_error(error.what());
      }
    } catch (const std::exception& error) {  // Perhaps on this one alone.
      log_error(error.what());
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Comm_free(&analysts);
  }
  MPI_Finalize();
  return status;
}
