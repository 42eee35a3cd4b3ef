#include "checkpoint/io/draft.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_mark = ".orbax-checkpoint-tmp-";

/// When a process began, in ticks since boot: a restarted container gives its number to another.
/// Nothing if the system does not tell.
std::optional<std::uint64_t> start_of(pid_t process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  constexpr std::size_t start_field = 20;  // counted from the end of the name, in proc(5)
  const std::vector<std::string_view> fields =
      split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  return fields.size() > start_field ? parse_digits(fields[start_field]) : std::nullopt;
}

/// The names of this process's drafts, which one thread must not take from another.
class OpenDrafts {
 public:
  void add(const fs::path& draft) {
    const std::scoped_lock lock(mutex_);
    names_.insert(draft.filename());
  }
  void remove(const fs::path& draft) {
    const std::scoped_lock lock(mutex_);
    names_.erase(draft.filename());
  }
  bool contains(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    return names_.contains(name);
  }

 private:
  std::mutex mutex_;
  std::set<std::string, std::less<>> names_;
};

OpenDrafts& open_drafts() {
  static OpenDrafts drafts;
  return drafts;
}

/// <target><mark><process>-<random number>-<its start, or 0>
fs::path unique_name(const fs::path& target, std::string_view mark = draft_mark) {
  return fmt::format("{}{}{}-{}-{}", target.native(), mark, getpid(), std::random_device()(),
                     start_of(getpid()).value_or(0));
}

bool is_abandoned(std::string_view name) {
  const std::size_t mark = name.rfind(draft_mark);
  if (mark == std::string_view::npos) return false;
  const std::vector<std::string_view> numbers = split(name.substr(mark + draft_mark.size()), '-');
  const std::optional<std::uint64_t> owner = parse_digits(numbers[0]);
  if (numbers.size() < 2 || !owner || !std::in_range<pid_t>(*owner)) return false;
  const auto process = static_cast<pid_t>(*owner);
  if (process == getpid()) return !open_drafts().contains(name);
  if (kill(process, 0) != 0 && errno == ESRCH) return true;
  const std::uint64_t start = numbers.size() > 2 ? parse_digits(numbers[2]).value_or(0) : 0;
  return start != 0 && start_of(process).value_or(start) != start;
}

/// A draft is renamed first. If its writer lives after all, on another host, that save then fails,
/// and cannot commit half of its files.
void remove_drafts(const fs::path& folder, std::string_view prefix) {
  std::error_code error;
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (name.starts_with(prefix) && is_abandoned(name)) names.push_back(std::move(name));
  }
  for (const std::string& name : names) {
    const fs::path taken = unique_name(folder / name.substr(0, name.rfind(draft_mark)));
    if (std::rename((folder / name).c_str(), taken.c_str()) == 0) remove_quietly(taken);
  }
}

void flush_folders(const fs::path& path) {
  if (!fs::is_directory(path)) return;
  for (const fs::path& child : fs::directory_iterator(path)) flush_folders(child);
  flush(path);
}

bool rename_with(unsigned flags, const fs::path& from, const fs::path& to) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0;
}

/// Whether the last call failed since the file system, such as NFS, takes no flags.
bool lacks_flags() { return errno == EINVAL || errno == ENOSYS; }

bool rename_unless_taken(const fs::path& from, const fs::path& to) {
  if (!fs::is_directory(from)) {  // a folder replaces only an empty one in any case
    if (rename_with(RENAME_NOREPLACE, from, to)) return true;
    if (!lacks_flags()) return false;
    if (entry_exists(to)) {
      errno = EEXIST;
      return false;
    }
  }
  return std::rename(from.c_str(), to.c_str()) == 0;
}

fs::path resolve(const fs::path& target) {
  if (target.empty()) fail("the path to save to is empty; give one");
  if (target.native().find("://") != std::string::npos) {
    fail("{}: is a URL, and only local files are written; save here, and then upload",
         target.string());
  }
  std::error_code error;
  const fs::path place = fs::weakly_canonical(fs::absolute(target), error);
  if (error) fail("{}: cannot be written: {}; check the path", target.string(), error.message());
  return place.has_filename() ? place : place.parent_path();
}

}  // namespace

Draft::Draft(const fs::path& target) : target_(resolve(target)), path_(unique_name(target_)) {
  ensure_folder(target_.parent_path());
  remove_drafts(target_.parent_path(), target_.filename().native() + std::string(draft_mark));
  open_drafts().add(path_);
}

Draft::~Draft() {
  remove_quietly(path_);
  open_drafts().remove(path_);
}

void Draft::commit(bool overwrite) {
  flush_folders(path_);
  if (!(overwrite && entry_exists(target_) ? replace() : rename_unless_taken(path_, target_))) {
    if (errno != EEXIST && errno != ENOTEMPTY) fail_to_write(target_);
    fail(
        "{}: was made by something else during the save, and is left as it is; choose another name",
        target_.string());
  }
  flush(target_.parent_path());
}

bool Draft::replace() {
  if (!fs::is_directory(path_)) return std::rename(path_.c_str(), target_.c_str()) == 0;
  if (rename_with(RENAME_EXCHANGE, path_, target_)) return true;
  if (!lacks_flags()) return false;
  // Between these two renames the old checkpoint has a name that opens, and that no save removes.
  const fs::path old = unique_name(target_, ".replaced-");
  if (std::rename(target_.c_str(), old.c_str()) != 0) return false;
  if (std::rename(path_.c_str(), target_.c_str()) != 0) {
    const int cause = errno;
    std::rename(old.c_str(), target_.c_str());
    errno = cause;
    return false;
  }
  std::rename(old.c_str(), path_.c_str());
  return true;
}

void remove_abandoned_drafts(const fs::path& folder) { remove_drafts(folder, ""); }

void discard(const fs::path& path) {
  const fs::path doomed = unique_name(path);
  if (std::rename(path.c_str(), doomed.c_str()) != 0) fail_to_write(path);
  flush(path.parent_path());
  remove_quietly(doomed);
}

}  // namespace motoric
