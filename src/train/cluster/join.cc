#include "train/cluster/join.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/error.h"
#include "core/text.h"

namespace motoric::train {
namespace {

/// As Open MPI, MPICH and Slurm announce it.
std::size_t count_launched() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return parse_digits(value).value_or(1);
  }
  return 1;
}

}  // namespace

optim::Cluster& join_cluster() {
  const std::size_t launched = count_launched();
  if (launched <= 1) return optim::Cluster::alone();

  // Open MPI's own modules need its symbols to be global.
  void* const module = dlopen("libmotoric_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr) {
    fail(
        "this is one of {} processes, but MPI cannot be loaded ({}); the packages leave it out, so "
        "build with `make mpi`, or start one process",
        launched, dlerror());
  }
  const auto join =
      reinterpret_cast<decltype(&motoric_join_mpi)>(dlsym(module, "motoric_join_mpi"));
  static const std::unique_ptr<optim::Cluster> cluster(join != nullptr ? join(MOTORIC_VERSION)
                                                                       : nullptr);
  if (!cluster)
    fail("libmotoric_mpi.so is of another release than this command; build both with `make mpi`");
  if (cluster->size() != launched) {
    fail(
        "{} processes were started, but MPI finds {}; use the mpirun of the MPI that motoric was "
        "built with, or srun --mpi=pmix",
        launched, cluster->size());
  }
  return *cluster;
}

std::size_t count_own_cores(const optim::Cluster& cluster) {
  cpu_set_t allowed;
  const std::size_t cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::clamp<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN) / cluster.neighbours(), 1, cores);
}

}  // namespace motoric::train
