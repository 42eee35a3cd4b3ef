#pragma once

#include <filesystem>

#include "checkpoint/store/store.h"

namespace motoric {

/// A key is the path of a file under a folder.
class DirectoryStore final : public Store {
 public:
  explicit DirectoryStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<Extent> find(std::string_view key) const override;
  std::string explain_absent(std::string_view key) const override;

 private:
  std::filesystem::path folder_;
};

}  // namespace motoric
