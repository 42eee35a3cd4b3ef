#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string_view>

namespace motoric::test {

/// A file of the repository, such as "examples/cartpole/scene.xml".
std::filesystem::path source_path(std::string_view relative);

/// A new folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Writes a file, with the folders above it, and returns its path.
  std::filesystem::path write(std::string_view relative, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// Succeeds if `action` throws Error with every one of `phrases` in its message.
testing::AssertionResult fails_with(const std::function<void()>& action,
                                    std::initializer_list<std::string_view> phrases);

}  // namespace motoric::test
