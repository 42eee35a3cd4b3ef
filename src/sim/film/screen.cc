#include "sim/film/screen.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <utility>

#include "sim/film/shared_library.h"

namespace motoric::sim {
namespace {

void* glfw_library() {
  static void* const library = load_library({"libglfw.so.3", "libglfw.so"});
  if (library == nullptr) fail("--view needs GLFW; install it: apt-get install libglfw3");
  return library;
}

/// The function of that name, with the type that the header gives it.
#define GLFW(name) find_function<decltype(glfw##name)>(glfw_library(), "glfw" #name)

[[noreturn]] void fail_to_open() {
  const char* cause = nullptr;
  GLFW(GetError)(&cause);
  fail("--view cannot open a window ({}); run it on a desktop, or use --video",
       cause != nullptr ? cause : "no cause is given");
}

char key_of(int code) {
  switch (code) {
    case GLFW_KEY_UP: return 'W';
    case GLFW_KEY_DOWN: return 'S';
    case GLFW_KEY_LEFT: return 'Q';
    case GLFW_KEY_RIGHT: return 'E';
    case GLFW_KEY_BACKSPACE: return 'R';
    default: return code >= ' ' && code <= 'Z' ? static_cast<char>(code) : '\0';
  }
}

}  // namespace

struct Screen::Impl {
  static Impl& of(GLFWwindow* window) {
    return *static_cast<Impl*>(GLFW(GetWindowUserPointer)(window));
  }

  static void on_key(GLFWwindow* window, int code, int /*scan*/, int action, int /*modifiers*/) {
    if (action == GLFW_RELEASE) return;
    Input& input = of(window).input;
    input.is_closed |= code == GLFW_KEY_ESCAPE;
    if (const char key = key_of(code)) input.keys += key;
  }

  static void on_move(GLFWwindow* window, double x, double y) {
    Impl& self = of(window);
    if (GLFW(GetMouseButton)(window, GLFW_MOUSE_BUTTON_LEFT) == GLFW_PRESS) {
      self.input.drag[0] += x - self.cursor[0];
      self.input.drag[1] += y - self.cursor[1];
    }
    self.cursor = {x, y};
  }

  static void on_scroll(GLFWwindow* window, double /*x*/, double y) {
    of(window).input.scroll += y;
  }

  GLFWwindow* window = nullptr;
  mjrContext context{};
  Input input;
  std::array<double, 2> cursor{};
};

Screen::Screen(const mjModel& model) : impl_(std::make_unique<Impl>()) {
  if (GLFW(Init)() == GLFW_FALSE) fail_to_open();
  GLFWwindow* window = impl_->window = GLFW(CreateWindow)(
      model.vis.global.offwidth, model.vis.global.offheight, "motoric", nullptr, nullptr);
  if (window == nullptr) fail_to_open();
  GLFW(MakeContextCurrent)(window);
  GLFW(SwapInterval)(0);  // The simulation keeps the time.
  GLFW(SetWindowUserPointer)(window, impl_.get());
  GLFW(SetKeyCallback)(window, Impl::on_key);
  GLFW(SetCursorPosCallback)(window, Impl::on_move);
  GLFW(SetScrollCallback)(window, Impl::on_scroll);
  mjr_defaultContext(&impl_->context);
  mjr_makeContext(&model, &impl_->context, mjFONTSCALE_100);
}

Screen::~Screen() {
  mjr_freeContext(&impl_->context);
  GLFW(DestroyWindow)(impl_->window);
}

Screen::Input Screen::poll(double seconds) {
  seconds > 0 ? GLFW(WaitEventsTimeout)(seconds) : GLFW(PollEvents)();
  impl_->input.is_closed |= GLFW(WindowShouldClose)(impl_->window) == GLFW_TRUE;
  return std::exchange(impl_->input, {});
}

void Screen::draw(mjvScene& picture, const std::array<std::string, 2>& top,
                  const std::array<std::string, 2>& bottom) {
  mjrRect all{};
  GLFW(GetFramebufferSize)(impl_->window, &all.width, &all.height);
  mjr_render(all, &picture, &impl_->context);
  for (const auto& [corner, text] : {std::pair{mjGRID_TOPLEFT, top}, {mjGRID_BOTTOMLEFT, bottom}})
    mjr_overlay(mjFONT_NORMAL, corner, all, text[0].c_str(), text[1].c_str(), &impl_->context);
  GLFW(SwapBuffers)(impl_->window);
}

#undef GLFW

}  // namespace motoric::sim
