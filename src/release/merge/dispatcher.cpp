#include "release/merge/dispatcher.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>

#include "base/text.h"
#include "format/elf/call_code.h"
#include "format/elf/new_library.h"

namespace kw {

namespace {

using Operand = CallCode::Operand;
using When = CallCode::When;

constexpr std::uint64_t text_room = 4352;

// Each is weak, so a process without Python can load it too.
constexpr const char* dispatcher_imports =
    "close dlerror dlinfo dlopen dlsym dprintf fnmatch open read snprintf sscanf strstr "
    "Py_BuildValue Py_GetVersion PyErr_Format PyErr_NewException PyExc_ImportError PyExc_OSError "
    "PyGILState_Ensure PyGILState_Release PyObject_GetAttrString PyThreadState_SetAsyncExc "
    "PyThread_get_thread_ident PyUnicode_DecodeFSDefault";

bool starts_module(std::string_view symbol) {
  return symbol.starts_with("PyInit_") || symbol.starts_with("PyModExport_");
}

Operand number_of(std::uint64_t value) {
  return {Operand::Kind::number, value};
}

std::string as_format(const std::string& text) {
  return replace_all(text, "%", "%%");
}

class DispatcherWriter {
 public:
  explicit DispatcherWriter(const Dispatcher& dispatcher)
      : dispatcher_(dispatcher),
        library_{.machine = dispatcher.machine,
                 .needed = {"libdl.so.2", "libc.so.6"},
                 .run_path = dispatcher.run_path,
                 .payload_section = ".text"},
        code_(dispatcher.machine, NewLibrary::payload_address) {
    for (const std::string& name : split_list(dispatcher_imports))
      library_.symbols.push_back({name});
    first_export_ = library_.symbols.size();
    // One that it uses itself would be taken from it.
    for (const std::string& name : dispatcher.symbols) {
      if (index_of(name) == first_export_) library_.symbols.push_back({name});
    }
    for (Operand* place : {&message_, &python_, &torch_, &toolkit_, &path_, &file_})
      *place = room(text_room);
    for (Operand* place : {&result_, &other_, &handle_, &chosen_, &version_}) *place = room(8);
  }

  Splice write() {
    code_.begin_function();
    learn_python();
    if (dispatcher_.choices.front().torch) learn_torch();
    choose();
    open_and_forward();
    fail();
    const std::uint64_t refusal = write_refusal();
    for (std::size_t i = first_export_; i < library_.symbols.size(); ++i)
      library_.symbols[i].offset = refusal;
    library_.payload = Splice(code_.finish());
    return library_.write();
  }

 private:
  std::size_t index_of(const std::string& import) const {
    const auto imports = std::span(library_.symbols).first(first_export_);
    return std::ranges::find(imports, import, &NewLibrary::Symbol::name) - imports.begin();
  }
  Operand imported(const std::string& name) const {
    return {Operand::Kind::word, library_.address_of_word(index_of(name))};
  }
  void call(const std::string& name, const std::vector<Operand>& arguments) {
    code_.call(imported(name), arguments);
  }

  Operand room(std::uint64_t size) {
    const std::size_t offset = align_up(library_.data.size(), 8);
    library_.data.resize(offset + size);
    return {Operand::Kind::address, library_.address_of_data() + offset};
  }
  Operand text(const std::string& value) {
    const Operand place = room(0);
    append(library_.data, bytes_of({value.c_str(), value.size() + 1}));
    return place;
  }

  void jump_unless_matches(const std::string& glob, Operand subject, CallCode::Label label) {
    call("fnmatch", {text(glob), subject, number_of(0)});
    code_.keep_low_half();
    code_.jump(When::not_zero, label);
  }

  void learn_python() {
    const auto done = code_.new_label();
    code_.load(text("none"));
    code_.store(version_);
    code_.load(imported("Py_GetVersion"));
    code_.jump(When::zero, done);
    call("Py_GetVersion", {});
    code_.store(version_);
    code_.place(done);
    call("sscanf", {version_.word(), text("%31s"), python_});
  }

  void read_variable(const std::string& name, Operand into) {
    const auto done = code_.new_label();
    call("strstr", {file_, text("\n" + name)});
    code_.jump(When::zero, done);
    code_.store(result_);
    call("sscanf", {result_.word(), text("%*[^=]=%*[ '\"]%63[^'\"\n]"), into});
    code_.place(done);
  }

  void learn_torch() {
    call("dlopen", {text("libc10.so"), number_of(RTLD_LAZY)});
    code_.jump(When::zero, no_torch_);
    code_.store(result_);
    call("dlinfo", {result_.word(), number_of(RTLD_DI_ORIGIN), message_});
    call("snprintf", {path_, number_of(text_room), text("%s/../version.py"), message_});
    call("open", {path_, number_of(O_RDONLY | O_CLOEXEC)});
    code_.store(result_);
    call("snprintf", {file_, number_of(2), text("\n")});
    call("read",
         {result_.word(), {Operand::Kind::address, file_.value + 1}, number_of(text_room - 2)});
    call("close", {result_.word()});
    read_variable("__version__", torch_);
    if (dispatcher_.toolkit_variable.empty()) return;
    read_variable(dispatcher_.toolkit_variable, toolkit_);
    jump_unless_matches(dispatcher_.toolkit_glob, toolkit_, no_choice_);
  }

  void choose() {
    for (const Dispatcher::Choice& choice : dispatcher_.choices) {
      const auto next = code_.new_label();
      if (choice.torch) jump_unless_matches(choice.torch->series() + ".*", torch_, next);
      if (choice.python) {
        jump_unless_matches(format("3.{}.*", choice.python->minor), python_, next);
        call("strstr", {version_.word(), text("free-threading")});
        code_.jump(choice.python->free_threaded ? When::zero : When::not_zero, next);
      }
      code_.load(text("$ORIGIN/" + choice.file));
      code_.jump(When::always, open_);
      code_.place(next);
    }
    code_.jump(When::always, no_choice_);
  }

  // The loader passes over a symbol whose value is 0.
  void open_and_forward() {
    code_.place(open_);
    code_.store(chosen_);
    call("dlopen", {chosen_.word(), number_of(RTLD_NOW)});
    code_.jump(When::zero, no_library_);
    code_.store(handle_);
    for (std::size_t i = first_export_; i < library_.symbols.size(); ++i) {
      const auto absent = code_.new_label();
      call("dlsym", {handle_.word(), text(library_.symbols[i].name)});
      code_.jump(When::zero, absent);
      code_.subtract_library_base();
      code_.place(absent);
      code_.store({Operand::Kind::address, NewLibrary::address_of_value(i)});
    }
    code_.leave();
  }

  void word_the_fault() {
    const auto worded = code_.new_label();
    const auto say = [&](const std::string& pattern, std::vector<Operand> values) {
      values.insert(values.begin(), {message_, number_of(text_room), text(pattern)});
      call("snprintf", values);
      code_.jump(When::always, worded);
    };
    const std::string title = as_format(dispatcher_.title);
    const std::string serves = as_format(dispatcher_.serves);
    code_.place(no_library_);
    call("dlerror", {});
    code_.store(result_);
    say(title + " cannot load one of its libraries: %s", {result_.word()});
    code_.place(no_torch_);
    say(format("{} needs torch, and finds none. Import torch first. The wheel serves {}", title,
               serves),
        {});
    code_.place(no_choice_);
    const std::string& variable = dispatcher_.toolkit_variable;
    say(format("{} does not serve this environment, which has Python %s{}{}. The wheel serves {}",
               title, dispatcher_.choices.front().torch ? " and torch %s" : "",
               variable.empty() ? "" : format(" ({} %s)", variable), serves),
        {python_, torch_, toolkit_});
    code_.place(worded);
  }

  void fail() {
    word_the_fault();
    code_.load(number_of(0));
    for (std::size_t i = first_export_; i < library_.symbols.size(); ++i) {
      if (!starts_module(library_.symbols[i].name))
        code_.store({Operand::Kind::address, NewLibrary::address_of_value(i)});
    }
    const auto no_python = code_.new_label();
    code_.load(imported("Py_GetVersion"));
    code_.jump(When::zero, no_python);
    leave_exception();
    code_.leave();
    code_.place(no_python);
    call("dprintf", {number_of(2), text("%s\n"), message_});
    code_.leave();
  }

  // Python raises it as soon as dlopen's caller returns. Only a class can be left so, and this
  // one's __str__ is the message's.
  void leave_exception() {
    call("PyGILState_Ensure", {});
    code_.store(handle_);
    call("PyUnicode_DecodeFSDefault", {message_});
    code_.store(result_);
    call("PyObject_GetAttrString", {result_.word(), text("__str__")});
    code_.store(result_);
    call("Py_BuildValue", {text("{sN}"), text("__str__"), result_.word()});
    code_.store(result_);
    fetch("PyExc_OSError", other_);
    call("PyErr_NewException", {text("builtins.OSError"), other_.word(), result_.word()});
    code_.store(result_);
    set_pending(result_.word());
    call("PyGILState_Release", {handle_.word()});
  }

  std::uint64_t write_refusal() {
    const std::uint64_t offset = code_.begin_function();
    set_pending(number_of(0));
    fetch("PyExc_ImportError", other_);
    call("PyErr_Format", {other_.word(), text("%s"), message_});
    code_.leave();
    return offset;
  }

  void fetch(const std::string& variable, Operand into) {
    code_.load(imported(variable));
    code_.dereference();
    code_.store(into);
  }

  void set_pending(Operand exception) {
    call("PyThread_get_thread_ident", {});
    code_.store(other_);
    call("PyThreadState_SetAsyncExc", {other_.word(), exception});
  }

  const Dispatcher& dispatcher_;
  NewLibrary library_;
  CallCode code_;
  std::size_t first_export_ = 0;
  // Texts.
  Operand message_, python_, torch_, toolkit_, path_, file_;
  // Words.
  Operand result_, other_, handle_, chosen_, version_;
  const CallCode::Label open_ = code_.new_label();
  const CallCode::Label no_torch_ = code_.new_label();
  const CallCode::Label no_choice_ = code_.new_label();
  const CallCode::Label no_library_ = code_.new_label();
};

}  // namespace

Splice Dispatcher::write() const {
  return DispatcherWriter(*this).write();
}

}  // namespace kw
