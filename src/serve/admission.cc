#include "serve/admission.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::serve {
namespace {

/// Whoever owns any other name can point it at this machine, and serve a page under it.
bool is_address_or_localhost(std::string_view host) {
  const std::string name(host.substr(0, host.find(':')));
  in_addr address{};
  return host.starts_with('[') || name == "localhost" ||
         inet_pton(AF_INET, name.c_str(), &address) == 1;
}

}  // namespace

Admission::Admission(const std::optional<std::string>& api_key, std::vector<std::string> origins)
    : origins_(std::move(origins)) {
  if (api_key) digest_ = digest_of(*api_key);
  for (std::string& origin : origins_) {
    origin = lower_case(trim(origin));
    if (origin.ends_with('/')) origin.pop_back();
    if (std::ranges::count(origin, '/') != 2 || origin.find("://") == std::string::npos)
      fail("'{}' is not an origin; write it as https://host or http://host:port", origin);
  }
}

Admission::Digest Admission::digest_of(std::string_view key) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return digest;
}

bool Admission::is_authorised(std::string_view authorization) const {
  if (!digest_) return true;
  const std::size_t space = std::min(authorization.find(' '), authorization.size());
  const std::string scheme = lower_case(authorization.substr(0, space));
  const Digest given = digest_of(trim(authorization.substr(space)));
  return (scheme == "api-key" || scheme == "bearer") &&
         CRYPTO_memcmp(given.data(), digest_->data(), given.size()) == 0;
}

bool Admission::allows_origin(std::string_view origin, std::string_view host) const {
  const std::string page = lower_case(origin);
  const std::string own = lower_case(host);
  return std::ranges::count(origins_, page) > 0 ||
         (page == "http://" + own && is_address_or_localhost(own));
}

}  // namespace motoric::serve
