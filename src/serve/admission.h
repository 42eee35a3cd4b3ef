#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace motoric::serve {

/// Who may connect.
class Admission {
 public:
  Admission() = default;
  Admission(const std::optional<std::string>& api_key, std::vector<std::string> origins);

  bool has_key() const { return digest_.has_value(); }
  /// Takes "Api-Key <key>", as openpi's client sends it, or "Bearer <key>". The time that it takes
  /// tells nothing of the key.
  bool is_authorised(std::string_view authorization) const;
  /// A browser lets any page open a WebSocket, and names the page in the Origin header.
  bool allows_origin(std::string_view origin, std::string_view host) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest digest_of(std::string_view key);

  std::optional<Digest> digest_;
  std::vector<std::string> origins_;
};

}  // namespace motoric::serve
