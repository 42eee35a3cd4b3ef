#include "support/support.h"

#include <cstdlib>
#include <fstream>

#include "core/error.h"

namespace motoric::test {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) { return fs::path(MOTORIC_SOURCE_DIR) / relative; }

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "motoric-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail("{}: cannot be made", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(std::string_view relative, std::string_view content) const {
  fs::path file = path_ / relative;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

testing::AssertionResult fails_with(const std::function<void()>& action,
                                    std::initializer_list<std::string_view> phrases) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << phrase << "' is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace motoric::test
