#include "matrix/run/order.h"

#include "base/program.h"
#include "base/text.h"
#include "base/url.h"
#include "compile/cache/encoding.h"

namespace kw {
namespace {

using cc::RecordReader;
using cc::RecordWriter;

// Linux takes no variable over 128 KiB.
constexpr std::size_t longest_piece = 100'000;
// Slurm sets ENVIRONMENT to BATCH, but a project may read it for a meaning of its own.
constexpr const char* kept_variable = "ENVIRONMENT";

std::string piece_name(std::size_t index) {
  return format("KERNELWHEEL_JOB_ORDER_{}", index);
}

void write_texts(const auto& items, RecordWriter& out) {
  out.number(items.size());
  for (const auto& item : items) out.text(format("{}", item));
}

std::string read_text(RecordReader& in) {
  return std::string(in.text());
}

template <typename Text = std::string>
std::vector<Text> read_texts(RecordReader& in) {
  std::vector<Text> texts;
  for (auto count = in.number(); count > 0; --count) texts.emplace_back(in.text());
  return texts;
}

void write_value(const Value& value, RecordWriter& out) {
  out.number(static_cast<unsigned>(value.kind)).text(value.text).text(value.key).text(value.origin);
  out.number(value.items.size());
  for (const Value& item : value.items) write_value(item, out);
}

Value read_value(RecordReader& in) {
  Value value{.kind = static_cast<Value::Kind>(in.number()),
              .text = read_text(in),
              .key = read_text(in),
              .origin = read_text(in)};
  for (auto count = in.number(); count > 0; --count) value.items.push_back(read_value(in));
  return value;
}

void write_cells(const std::vector<Cell>& cells, RecordWriter& out) {
  out.number(cells.size());
  for (const Cell& cell : cells) {
    out.text(cell.python.str()).text(cell.torch ? cell.torch->str() : "").text(cell.toolkit.str());
    out.text(cpu_arch_name(cell.cpu)).text(cell.environment.native()).text(cell.torch_index);
    out.number(cell.gpu_archs_are_default)
        .text(cell.label)
        .number(cell.any_torch)
        .number(cell.uses_cpp_extension)
        .number(cell.shares_torch);
    write_texts(cell.gpu_archs, out);
    write_cells(cell.also_serves, out);
    const SharedWheel shared = cell.shared.value_or(SharedWheel());
    out.text(shared.cell).text(shared.label).text(shared.file).text(shared.sha256);
  }
}

std::vector<Cell> read_cells(RecordReader& in) {
  std::vector<Cell> cells;
  for (auto count = in.number(); count > 0; --count) {
    Cell& cell = cells.emplace_back(Cell{.python = PythonVersion::parse(in.text()),
                                         .torch = Version::try_parse(in.text()),
                                         .toolkit = Toolkit::parse(in.text()),
                                         .cpu = parse_cpu_arch(in.text()),
                                         .environment = in.text(),
                                         .torch_index = read_text(in),
                                         .gpu_archs_are_default = in.number() != 0,
                                         .label = read_text(in),
                                         .any_torch = in.number() != 0,
                                         .uses_cpp_extension = in.number() != 0,
                                         .shares_torch = in.number() != 0});
    for (const std::string& arch : read_texts(in)) cell.gpu_archs.push_back(GpuArch::parse(arch));
    cell.also_serves = read_cells(in);
    const SharedWheel shared{read_text(in), read_text(in), read_text(in), read_text(in)};
    if (!shared.cell.empty()) cell.shared = shared;
  }
  return cells;
}

void give_settings(std::vector<Cell>& cells, const Config& config) {
  for (Cell& cell : cells) {
    cell.settings = config.settings_for(cell.name());
    give_settings(cell.also_serves, config);
  }
}

}  // namespace

Order Order::changed(const std::vector<Value>& values,
                     const std::vector<std::string>& drops) const {
  std::vector<Config::Entry> entries = config.entries();
  std::erase_if(entries, [&](const Config::Entry& entry) {
    return matches_any(drops, entry.value.key) || matches_any(drops, entry.value.origin);
  });
  for (const Value& value : values) entries.push_back({value});
  Order order = *this;
  order.config = Config::of(entries, host());
  give_settings(order.cells, order.config);
  return order;
}

void Order::add_to(Variables& variables) const {
  RecordWriter out;
  out.text(own_version()).text(variables.get(kept_variable).value_or(""));
  out.number(force).text(mounts_base.native());
  out.text(source.folder.native())
      .text(source.digest)
      .text(source.origin.native())
      .text(source.root.native());
  out.text(source.project_folder.native()).number(source.entries);
  write_texts(source.checkouts, out);
  write_texts(source.originals, out);
  out.text(project.backend).text(project.config_file.native());
  out.text(project.own_requirement ? project.own_requirement->str() : "");
  write_texts(project.backend_path, out);
  write_texts(project.build_requires, out);
  out.number(deadline);
  write_cells(cells, out);
  for (const Config::Entry& entry : config.entries()) {
    write_value(entry.value, out);
    write_texts(entry.select, out);
  }
  const std::string text = percent_encoded(out.bytes(), "/");
  for (std::size_t at = 0; at < text.size(); at += longest_piece)
    variables.set(piece_name(at / longest_piece), text.substr(at, longest_piece));
}

Order Order::take_from(Host host) {
  std::string text;
  for (std::size_t index = 0; const auto piece = host.get(piece_name(index)); ++index) {
    text += *piece;
    host.unset(piece_name(index));
  }
  text = percent_decoded(text);
  RecordReader in(text);
  if (in.done() || in.text() != own_version()) {
    throw Error::usage(
        "this job did not get its order",
        "the build that started it is another kernelwheel, or its variables were not exported",
        "start jobs with `build --executor slurm`");
  }
  const std::string kept(in.text());
  if (host.get(kept_variable) == "BATCH") host.unset(kept_variable);
  if (!kept.empty()) host.set(kept_variable, kept);
  Order order{.force = in.number() != 0, .mounts_base = in.text()};
  order.source = {in.text(),
                  read_text(in),
                  in.text(),
                  in.text(),
                  in.text(),
                  in.number(),
                  read_texts<fs::path>(in),
                  read_texts<fs::path>(in)};
  order.project = {.build_requires = {}, .backend = read_text(in), .config_file = in.text()};
  order.project.own_requirement = Requirement::try_parse(in.text());
  order.project.backend_path = read_texts(in);
  for (const std::string& requirement : read_texts(in))
    order.project.build_requires.push_back(Requirement::try_parse(requirement).value());
  order.deadline = static_cast<std::int64_t>(in.number());
  order.cells = read_cells(in);
  std::vector<Config::Entry> entries;
  while (!in.done()) entries.push_back({read_value(in), read_texts(in)});
  order.config = Config::of(entries, host);
  give_settings(order.cells, order.config);
  return order;
}

}  // namespace kw
