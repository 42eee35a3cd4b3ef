#include "sim/film/renderer.h"

#include <algorithm>

#include "sim/film/shared_library.h"

namespace motoric::sim {
namespace {

constexpr unsigned gl_rgba = 0x1908;
constexpr unsigned gl_unsigned_byte = 0x1401;

/// The functions of GL/osmesa.h that a context needs.
struct OsMesa {
  void* (*create_context)(unsigned format, int depth_bits, int stencil_bits, int accumulation_bits,
                          void* shared);
  unsigned char (*make_current)(void* context, void* buffer, unsigned type, int width, int height);
  void (*destroy_context)(void* context);
};

template <class Function>
void bind(void* library, const char* name, Function*& function) {
  function = find_function<Function>(library, name);
}

OsMesa load_osmesa() {
  void* library = load_library({"libOSMesa.so.8", "libOSMesa.so.6", "libOSMesa.so"});
  if (library == nullptr) {
    fail("filming needs Mesa's off-screen renderer ({}); install it: apt-get install libosmesa6",
         dlerror());
  }
  OsMesa functions{};
  bind(library, "OSMesaCreateContextExt", functions.create_context);
  bind(library, "OSMesaMakeCurrent", functions.make_current);
  bind(library, "OSMesaDestroyContext", functions.destroy_context);
  return functions;
}

const OsMesa& osmesa() {
  static const OsMesa functions = load_osmesa();
  return functions;
}

}  // namespace

void Renderer::Destroy::operator()(void* context) const { osmesa().destroy_context(context); }

Renderer::Renderer(const mjModel& model)
    : viewport_{0, 0, model.vis.global.offwidth, model.vis.global.offheight},
      pixels_(static_cast<std::size_t>(viewport_.width) * viewport_.height),
      gl_(osmesa().create_context(gl_rgba, 24, 8, 0, nullptr)) {
  if (!gl_ || osmesa().make_current(gl_.get(), window_.data(), gl_unsigned_byte, 1, 1) == 0) {
    fail("Mesa cannot make an OpenGL context for filming; install libosmesa6 again");
  }
  mjr_defaultContext(&context_);
  mjr_makeContext(&model, &context_, mjFONTSCALE_100);
  mjr_setBuffer(mjFB_OFFSCREEN, &context_);
}

Renderer::~Renderer() { mjr_freeContext(&context_); }

std::span<const Rgb> Renderer::draw(mjvScene& picture) {
  static_assert(sizeof(Rgb) == 3);
  mjr_render(viewport_, &picture, &context_);
  mjr_readPixels(reinterpret_cast<unsigned char*>(pixels_.data()), nullptr, viewport_, &context_);
  // OpenGL's first row is the lowest.
  const int width = viewport_.width;
  for (int top = 0, bottom = viewport_.height - 1; top < bottom; ++top, --bottom) {
    Rgb* row = &pixels_[top * width];
    std::swap_ranges(row, row + width, &pixels_[bottom * width]);
  }
  return pixels_;
}

}  // namespace motoric::sim
