#include "formats/pickle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "core/error.hpp"
#include "core/text.hpp"

namespace floret::formats {
namespace {

using Kind = Pickled::Kind;

// YOLOv8x with its optimiser state has about 60,000 values.
constexpr std::size_t max_pickled_values = 2'000'000;
constexpr std::size_t max_global_length = 256;

/// floret runs nothing either way, but the user should learn that the file would attack a Python reader.
bool runs_code(std::string_view global) {
  constexpr std::array<std::string_view, 9> modules{"os.",     "posix.", "nt.",  "subprocess.", "socket.",
                                                    "shutil.", "runpy.", "pty.", "importlib."};
  constexpr std::array<std::string_view, 4> functions{".eval", ".exec", ".compile", ".__import__"};
  return std::ranges::any_of(modules, [&](auto module) { return global.starts_with(module); }) ||
         std::ranges::any_of(functions, [&](auto function) { return global.ends_with(function); });
}

/// The pickle stack machine. Opcodes are documented in Python's pickletools module.
class Unpickler {
 public:
  Unpickler(std::string_view bytes, std::deque<Pickled>& values) : rest_(bytes), values_(values) {}

  const Pickled* run() {
    for (std::uint64_t opcode = read(1); opcode != '.'; opcode = read(1)) execute(static_cast<int>(opcode));
    return pop();
  }

 private:
  void execute(int opcode) {
    switch (opcode) {  // clang-format off
      case 0x80: read(1); break;                                                        // PROTO
      case 0x95: read(8); break;                                                        // FRAME
      case '(':  marks_.push_back(stack_.size()); break;                                // MARK
      case '0':  pop(); break;                                                          // POP
      case '1':  pop_marked(); break;                                                   // POP_MARK
      case 'N':  push(Kind::none); break;                                               // NONE
      case 0x88: push_number(1); break;                                                 // NEWTRUE
      case 0x89: push_number(0); break;                                                 // NEWFALSE
      case 'K':  push_number(read(1)); break;                                           // BININT1
      case 'M':  push_number(read(2)); break;                                           // BININT2
      case 'J':  push_number(static_cast<std::int32_t>(read(4))); break;                // BININT
      case 0x8a: push_long(take(read(1))); break;                                       // LONG1
      case 'G':  push_number(std::bit_cast<double>(__builtin_bswap64(read(8)))); break; // BINFLOAT
      case 'U': case 'C': case 0x8c: push(Kind::text).text = take(read(1)); break;      // short strings and bytes
      case 'T': case 'B': case 'X':  push(Kind::text).text = take(read(4)); break;      // long ones
      case ']': case ')': case 0x8f: push(Kind::sequence); break;                       // empty list, tuple, set
      case '}':  push(Kind::dict); break;                                               // EMPTY_DICT
      case 't': case 0x91: push_sequence(pop_marked()); break;                          // TUPLE, FROZENSET
      case 0x85: case 0x86: case 0x87: push_sequence(pop_last(opcode - 0x84)); break;   // TUPLE1 to TUPLE3
      case 'a':  append(pop_last(1)); break;                                            // APPEND
      case 'e': case 0x90: append(pop_marked()); break;                                 // APPENDS, ADDITEMS
      case 's':  set_items(pop_last(2)); break;                                         // SETITEM
      case 'u':  set_items(pop_marked()); break;                                        // SETITEMS
      case 'q':  remember(read(1)); break;                                              // BINPUT
      case 'r':  remember(read(4)); break;                                              // LONG_BINPUT
      case 0x94: remember(memo_.size()); break;                                         // MEMOIZE
      case 'h':  recall(read(1)); break;                                                // BINGET
      case 'j':  recall(read(4)); break;                                                // LONG_BINGET
      case 'c':  { const auto module = line(); push_global(module, line()); break; }    // GLOBAL
      case 0x93: { const auto parts = pop_last(2); push_global(parts[0]->text, parts[1]->text); break; }
      case 'R': case 0x81: { const auto call = pop_last(2); wrap(Kind::object, *call[1], call[0]); break; }
      case 'Q':  wrap(Kind::persistent_id, *pop(), nullptr); break;                     // BINPERSID
      case 'b':  { const Pickled* state = pop(); top().state = state; break; }          // BUILD
      default:   reject("the pickle has the unknown opcode {:#04x}", opcode);
    }  // clang-format on
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) reject("the pickle is truncated");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::uint64_t read(std::size_t size) {
    const std::string_view bytes = take(size);
    std::uint64_t value = 0;
    for (std::size_t i = size; i-- > 0;) value = value << 8U | static_cast<std::uint8_t>(bytes[i]);
    return value;
  }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  void count_values(std::size_t added) {
    count_ += added;
    if (count_ > max_pickled_values) reject("the pickle holds more than {} values", max_pickled_values);
  }

  Pickled& push(Kind kind) {
    count_values(1);
    return *stack_.emplace_back(&values_.emplace_back(Pickled{.kind = kind}));
  }

  void push_number(double value) { push(Kind::number).number = value; }

  void push_long(std::string_view bytes) {
    double value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    for (std::size_t i = bytes.size(); i-- > 0;) value = 256 * value + static_cast<std::uint8_t>(bytes[i]);
    push_number(value);
  }

  void push_sequence(std::vector<const Pickled*> items) { push(Kind::sequence).items = std::move(items); }

  void push_global(std::string_view module, std::string_view name) {
    if (module.size() + name.size() > max_global_length) reject("the pickle has an overlong name");
    const std::string global = fmt::format("{}.{}", module, name);
    push(Kind::global).text = global;
    if (runs_code(global)) reject("the pickle asks to run {}; nothing was run", printable(global));
  }

  void wrap(Kind kind, const Pickled& parts, const Pickled* callee) {
    count_values(parts.items.size());
    Pickled& value = push(kind);
    value.items = parts.items;
    if (callee && callee->kind == Kind::global) value.text = callee->text;
  }

  Pickled& top() {
    if (stack_.empty()) reject("the pickle is malformed");
    return *stack_.back();
  }

  const Pickled* pop() { return pop_last(1).front(); }

  std::vector<const Pickled*> pop_last(std::size_t count) {
    if (count > stack_.size()) reject("the pickle is malformed");
    std::vector<const Pickled*> items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<const Pickled*> pop_marked() {
    if (marks_.empty()) reject("the pickle is malformed");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop_last(stack_.size() - mark);
  }

  void append(const std::vector<const Pickled*>& items) {
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void set_items(const std::vector<const Pickled*>& items) {
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) top().entries.emplace_back(items[i], items[i + 1]);
  }

  void remember(std::uint64_t index) { memo_[index] = &top(); }

  void recall(std::uint64_t index) {
    const auto found = memo_.find(index);
    if (found == memo_.end()) reject("the pickle is malformed");
    stack_.push_back(found->second);
  }

  std::string_view rest_;
  std::deque<Pickled>& values_;
  std::size_t count_ = 0;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Pickled*> memo_;
};

}  // namespace

const Pickled* Pickled::find(std::string_view key) const {
  for (const auto& [name, value] : entries.empty() && state ? state->entries : entries)
    if (name->kind == Kind::text && name->text == key) return value->kind == Kind::none ? nullptr : value;
  return nullptr;
}

const Pickled& Pickled::at(std::string_view key) const {
  const Pickled* value = find(key);
  if (!value) reject("the pickle lacks '{}'", key);
  return *value;
}

const Pickled& Pickled::item(std::size_t index) const {
  if (index >= items.size()) reject("a list in the pickle is too short");
  return *items[index];
}

std::int64_t Pickled::integer() const {
  if (kind != Kind::number || number != std::floor(number) || std::abs(number) > 0x1p53)
    reject("the pickle lacks an integer where one belongs");
  return static_cast<std::int64_t>(number);
}

Pickle::Pickle(std::string_view bytes) : root_(Unpickler(bytes, values_).run()) {}

}  // namespace floret::formats
