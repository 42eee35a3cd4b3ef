// The linker sends the writer's calls to the C library through the wrappers here (--wrap).

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <limits>
#include <set>

#include "checkpoint/orbax/folder.h"
#include "sample.h"

namespace {

constexpr std::size_t never = std::numeric_limits<std::size_t>::max();

struct Faults {
  std::size_t operations = 0;
  std::size_t fail_at = never;
  std::size_t kill_at = never;
  std::size_t room = never;  ///< bytes left on the disk
  bool renames_take_flags = true;
  std::vector<std::string> log;  ///< the paths that were flushed, and "" for a rename

  /// Counts one operation.
  bool fails() {
    if (operations == kill_at) raise(SIGKILL);
    errno = EIO;
    return operations++ == fail_at;
  }
};

Faults* faults = nullptr;
bool fails() { return faults != nullptr && faults->fails(); }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
decltype(open) __real_open;
decltype(pwrite) __real_pwrite;
decltype(fsync) __real_fsync;
decltype(close) __real_close;
decltype(mkdir) __real_mkdir;
decltype(rename) __real_rename;
decltype(renameat2) __real_renameat2;
decltype(remove) __real_remove;

int __wrap_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return fails() ? -1 : __real_open(path, flags, mode);
}

ssize_t __wrap_pwrite(int descriptor, const void* data, std::size_t size, off_t offset) {
  if (fails()) return -1;
  if (faults != nullptr) {
    size = std::min(size, faults->room);
    faults->room -= size;
    errno = ENOSPC;
    if (size == 0) return -1;
  }
  return __real_pwrite(descriptor, data, size, offset);
}

/// A kill loses nothing that the system holds, so these tests need not wait for the disk.
int __wrap_fsync(int descriptor) {
  if (faults == nullptr) return __real_fsync(descriptor);
  faults->log.push_back(
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor)));
  return fails() ? -1 : 0;
}

int __wrap_close(int descriptor) { return __real_close(descriptor) != 0 || fails() ? -1 : 0; }
int __wrap_mkdir(const char* path, mode_t mode) { return fails() ? -1 : __real_mkdir(path, mode); }
int __wrap_remove(const char* path) { return fails() ? -1 : __real_remove(path); }

int __wrap_rename(const char* from, const char* to) {
  if (faults != nullptr) faults->log.emplace_back();
  return fails() ? -1 : __real_rename(from, to);
}

int __wrap_renameat2(int from_folder, const char* from, int to_folder, const char* to,
                     unsigned flags) {
  if (fails()) return -1;
  errno = EINVAL;
  if (faults != nullptr && !faults->renames_take_flags) return -1;
  return __real_renameat2(from_folder, from, to_folder, to, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace motoric::test {
namespace {

using Names = std::vector<std::string>;

/// A way to save version 0, 1 or 2 of a checkpoint over the one before.
struct Scenario {
  const char* name;
  void (*save)(const fs::path& path, int version);
};

void replace_file(const fs::path& path, int version) {
  save_file(path, sample_tree(version), {}, {.overwrite = true});
}

Contents small_step(int version) {
  Contents contents = sample_step(version);
  contents.items.pop_back();
  return contents;
}

constexpr std::array scenarios{
    Scenario{"step",
             [](const fs::path& path, int version) {
               save_checkpoint(path, small_step(version), {.overwrite = true});
             }},
    Scenario{"run",
             [](const fs::path& path, int version) {
               save_step(path, std::to_string(version), small_step(version), 1);
             }},
    Scenario{"a.safetensors", replace_file},
    Scenario{"a.msgpack", replace_file},
    Scenario{"a.npz", replace_file},
};

class Crash : public CheckpointTest, public testing::WithParamInterface<Scenario> {
 protected:
  void SetUp() override {
    for (const int version : {0, 1, 2}) {
      fs::remove_all(at("work"));
      save(version);
      versions_.push_back(describe_all(path()));
      if (version == 0) fs::copy(at("work"), at("old"), fs::copy_options::recursive);
    }
  }

  fs::path path() const { return at("work") / GetParam().name; }

  /// Returns the error, if there is one.
  std::string save(int version, Faults plan = {}) {
    last = std::move(plan);
    faults = &last;
    std::string message;
    try {
      GetParam().save(path(), version);
    } catch (const Error& error) {
      message = error.what();
    }
    faults = nullptr;
    return message;
  }

  void restore_old() const {
    fs::remove_all(at("work"));
    fs::copy(at("old"), at("work"), fs::copy_options::recursive);
  }

  /// The old or the new checkpoint is whole, and the next save succeeds and leaves no litter.
  void expect_recovery(bool was_told_of_success) {
    const Names found = describe_all(path());
    EXPECT_TRUE(found == versions_[1] || (found == versions_[0] && !was_told_of_success));
    if (fs::is_directory(path())) {
      for (const std::string& step : orbax::list_folder(path())) {
        if (orbax::parse_step_name(step)) load(path() / step);  // no step is half removed
      }
    }
    EXPECT_EQ(save(2), "");
    EXPECT_EQ(describe_all(path()), versions_[2]);
    for (const fs::path& entry : fs::recursive_directory_iterator(at("work"))) {
      EXPECT_FALSE(orbax::is_unfinished(entry.filename().native())) << entry;
    }
  }

  std::size_t count_operations() {
    restore_old();
    EXPECT_EQ(save(1), "");
    RecordProperty("operations", static_cast<int>(last.operations));
    return last.operations;
  }

  Faults last;

 private:
  std::vector<Names> versions_;
};

TEST_P(Crash, AFailureOfAnyFileOperationLosesNothing) {
  std::size_t errors = 0;
  for (std::size_t i = 0, count = count_operations(); i < count; ++i) {
    SCOPED_TRACE(i);
    restore_old();
    const std::string error = save(1, {.fail_at = i});
    EXPECT_TRUE(error.empty() || error.find("Input/output error") != std::string::npos) << error;
    errors += error.empty() ? 0 : 1;
    expect_recovery(error.empty());
  }
  EXPECT_GE(errors, 5);
}

TEST_P(Crash, AKillAtAnyFileOperationLosesNothing) {
  for (std::size_t i = 0, count = count_operations(); i < count; ++i) {
    SCOPED_TRACE(i);
    restore_old();
    const pid_t child = fork();
    if (child == 0) {
      save(1, {.kill_at = i});
      _exit(0);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    expect_recovery(false);
  }
}

TEST_P(Crash, AFullDiskLosesNothing) {
  // libzip writes by itself, and so meets the system's limit on the size of a file.
  const bool is_zip = format_of(path()) == Format::npz;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::size_t room = 0;
  for (std::string error = "none yet"; !error.empty(); room += 250) {
    restore_old();
    const rlimit small{is_zip ? room : usual.rlim_cur, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    error = save(1, {.room = room});
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_TRUE(error.empty() || error.find("room") != std::string::npos) << error;
    expect_recovery(error.empty());
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_GT(room, 2000);
}

TEST_P(Crash, AFileSystemWithPlainRenamesServesToo) {
  restore_old();
  EXPECT_EQ(save(1, {.renames_take_flags = false}), "");
  expect_recovery(true);
}

INSTANTIATE_TEST_SUITE_P(Saving, Crash, testing::ValuesIn(scenarios), [](const auto& test) {
  const std::string name = test.param.name;
  return name.substr(name.find('.') + 1);
});

TEST(PowerCut, EveryFileAndFolderIsFlushedBeforeTheRenameAndTheirFolderAfter) {
  const ScratchFolder scratch;
  const fs::path target = fs::canonical(scratch.path()) / "step";
  Faults record;
  faults = &record;
  save_checkpoint(target, sample_step());
  faults = nullptr;

  const auto rename = std::ranges::find(record.log, "");
  std::set<fs::path> flushed;
  for (const std::string& path : std::span(record.log.begin(), rename)) {
    const std::size_t below = path.find('/', target.native().size());
    flushed.insert(target.native() + (below == std::string::npos ? "" : path.substr(below)));
  }
  std::set<fs::path> expected(fs::recursive_directory_iterator(target), {});
  expected.insert(target);
  EXPECT_EQ(flushed, expected);
  EXPECT_EQ(Names(rename, record.log.end()), (Names{"", target.parent_path()}));
}

}  // namespace
}  // namespace motoric::test
