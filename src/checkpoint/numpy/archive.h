#pragma once

#include <zip.h>

#include <memory>
#include <string>
#include <string_view>

/// What reading and writing an .npz archive with libzip share.
namespace motoric::npy {

constexpr std::string_view member_ending = ".npy";

struct Release {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* member) const { zip_fclose(member); }
};
using Archive = std::unique_ptr<zip_t, Release>;

inline std::string describe_zip_error(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

}  // namespace motoric::npy
