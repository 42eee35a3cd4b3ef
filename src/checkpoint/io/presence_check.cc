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
  constexpr std::size_t most_listed = 500;
  if (++problem_count_ <= most_listed) problems_.push_back(name_leaf(problem, leaf));
}

void PresenceCheck::run(const std::filesystem::path& checkpoint) && {
  for (const auto& [file, need] : needs_) {
    if (const auto shortfall = find_shortfall(file, need.bytes)) add_problem(*shortfall, need.leaf);
  }
  if (problem_count_ == 0) return;
  if (problem_count_ == 1) throw Error(problems_.front());
  if (const std::size_t unlisted = problem_count_ - problems_.size(); unlisted > 0) {
    problems_.push_back(fmt::format("and {} more", format_count(unlisted)));
  }
  fail("{}: is incomplete in {} places:\n  {}", checkpoint.string(), format_count(problem_count_),
       join(problems_, "\n  "));
}

}  // namespace motoric
