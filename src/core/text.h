#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace motoric {

/// `text` with control codes and invalid UTF-8 spelled as \xNN, so that it cannot steer a terminal.
std::string printable(std::string_view text);
/// The same for a message of several lines: line feeds stay.
std::string printable_lines(std::string_view text);

void append_utf8(std::string& text, char32_t code);

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

/// Orders runs of digits as numbers, so that Dense_2 comes before Dense_10.
bool natural_less(std::string_view a, std::string_view b);

/// Help for a name that is not among `known`: "did you mean 'gyro'?", or else the choices.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// Each reads the whole of `text`, whatever the locale, or gives nothing.
std::optional<double> parse_number(std::string_view text);  ///< finite; 1e-3, +.5
std::optional<std::uint64_t> parse_digits(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);  ///< true, yes, on, 1; in any case

/// Why `parse_number` refused `text`, and the cure: "'0,5' has a decimal comma; write 0.5".
std::string explain_bad_number(std::string_view text);

std::string format_count(std::uint64_t count);  ///< 7,534,948
std::string format_bytes(std::uint64_t bytes);  ///< 28.7 MiB
std::string format_seconds(double seconds);     ///< 4.31 µs

}  // namespace motoric
