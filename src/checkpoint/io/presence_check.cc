#include "checkpoint/io/presence_check.h"

#include "checkpoint/io/diagnosis.h"
#include "core/text.h"

namespace motoric {

void PresenceCheck::add(const Extent& extent, std::string_view leaf) {
  if (extent.needed_file_size() == 0) return;
  Need& need = needs_[extent.file()->native()];
  if (extent.needed_file_size() > need.bytes) need = {extent.needed_file_size(), std::string(leaf)};
}

void PresenceCheck::add_problem(std::string_view problem, std::string_view leaf) {
  if (!is_full()) problems_.push_back(name_leaf(problem, leaf));
}

void PresenceCheck::run(const std::filesystem::path& checkpoint) && {
  for (const auto& [file, need] : needs_) {
    if (const auto shortfall = find_shortfall(file, need.bytes)) add_problem(*shortfall, need.leaf);
  }
  if (problems_.empty()) return;
  if (problems_.size() == 1) throw Error(problems_.front());
  fail("{}: is incomplete in {}{} places:\n  {}", checkpoint.string(), is_full() ? "at least " : "",
       problems_.size(), join(problems_, "\n  "));
}

}  // namespace motoric
