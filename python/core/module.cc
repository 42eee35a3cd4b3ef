#include "bindings.h"
#include "core/text.h"

namespace motoric::python {

nb::object to_numpy(Array array, bool as_floats) {
  auto* const owned = new Array(std::move(array));
  const nb::capsule owner(owned,
                          [](void* pointer) noexcept { delete static_cast<Array*>(pointer); });
  const Shape shape = as_floats ? owned->shape() : Shape{owned->bytes().size()};
  return nb::ndarray<nb::numpy>(owned->bytes().data(), shape.size(), shape.data(), owner, nullptr,
                                as_floats ? nb::dtype<float>() : nb::dtype<std::uint8_t>())
      .cast();
}

nb::str to_text(std::string_view text) { return nb::str(printable_lines(text).c_str()); }

void log_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes)
    nb::module_::import_("logging").attr("getLogger")("motoric").attr("warning")("%s",
                                                                                 to_text(note));
}

}  // namespace motoric::python

NB_MODULE(_core, module) {
  using namespace motoric::python;
  PyObject* const error = PyErr_NewExceptionWithDoc(
      "motoric.Error", "Says where, what was found, and what to do.", PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(error);
  module.attr("version") = MOTORIC_VERSION;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const motoric::Error& cause) {
          PyErr_SetObject(static_cast<PyObject*>(type), to_text(cause.what()).ptr());
        }
      },
      error);
  nb::set_leak_warnings(false);  // A notebook keeps policies until the interpreter ends.
  bind_policies(module);
  bind_trees(module);
}
