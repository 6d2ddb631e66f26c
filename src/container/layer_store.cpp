#include "container/layer_store.h"

#include <algorithm>

#include "base/error.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr const char* store_name = "layers-1";
constexpr std::chrono::days kept_unused(30);
constexpr std::uintmax_t smallest_blob = 65536;

void run(const Process& process, const Log& log) {
  const ProcessResult result = log.run(process);
  if (!result.ok()) throw Error(last_words(result.out));
}

void share_blobs(const fs::path& archive, const fs::path& blobs) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(archive)) {
    if (!entry.is_symlink() && entry.is_regular_file() && entry.file_size() >= smallest_blob)
      files.push_back(entry.path());
  }
  make_folders(blobs);
  for (const fs::path& file : files) {
    const std::string digest = sha256_file(file).hex();
    const fs::path blob = blobs / digest;
    if (is_file(blob) && sha256_file(blob).hex() == digest) {
      fs::remove(file);
    } else {
      fs::rename(file, blob);
    }
    std::error_code no_links;
    fs::create_hard_link(blob, file, no_links);
    if (no_links) fs::rename(blob, file);
  }
}

std::vector<std::string> tags_in(const fs::path& folder) {
  return split_lines(try_read_file(folder / "tags").value_or(""));
}

void drop_unheld_blobs(const fs::path& store) {
  for (const fs::path& blob : list_folder(store / "blobs")) {
    if (fs::hard_link_count(blob) == 1) remove_tree(blob);
  }
}

}  // namespace

LayerStore::LayerStore(const ContainerEngine& engine, const fs::path& builder_folder)
    : engine_(engine), folder_(builder_folder / store_name) {}

std::optional<ContainerImage> LayerStore::find(const std::string& tag, const Log& log) const {
  if (auto image = engine_.inspect(tag)) return image;
  std::vector<fs::path> folders = list_folder(folder_ / "images");
  std::erase_if(folders, [&](const fs::path& folder) {
    return std::ranges::count(tags_in(folder), tag) == 0;
  });
  std::ranges::sort(folders, std::greater(),
                    [](const fs::path& folder) { return fs::last_write_time(folder / "tags"); });
  for (const fs::path& folder : folders) {
    try {
      load(folder, log);
      if (auto image = engine_.inspect(tag)) return image;
    } catch (const Error& error) {
      print_warning(format("the cached layers in {} cannot be loaded: {}", folder, error.what()));
    }
    remove_tree(folder);
  }
  return std::nullopt;
}

void LayerStore::load(const fs::path& folder, const Log& log) const {
  remove_tree(folder_ / "scratch");
  make_folders(folder_ / "scratch");
  const TempDir scratch(folder_ / "scratch");
  const fs::path file = scratch.path() / "image.tar";
  Process tar{.argv = {"tar", "--create", "--hard-dereference", "--force-local", "--file", file},
              .cwd = folder / "archive"};
  for (const fs::path& entry : list_folder(tar.cwd)) tar.argv.push_back(entry.filename());
  run(tar, log);
  run(engine_.command({"load", "--quiet", "--input", file}), log);
}

void LayerStore::keep(const ContainerImage& image, const std::vector<std::string>& tags,
                      const Log& log) const {
  const fs::path folder =
      folder_ / "images" / sha256(image.digest + tags.back()).hex().substr(0, 32);
  try {
    if (is_file(folder / "tags")) {
      fs::last_write_time(folder / "tags", fs::file_time_type::clock::now());
      return;
    }
    drop_unused();
    save(folder, tags, log);
  } catch (const std::exception& error) {
    print_warning(format("the image's layers cannot be kept in {}: {}", folder_, error.what()));
  }
}

void LayerStore::save(const fs::path& folder, const std::vector<std::string>& tags,
                      const Log& log) const {
  remove_tree(folder_ / "scratch");
  make_folders(folder_ / "scratch");
  const TempDir scratch(folder_ / "scratch");
  const fs::path file = scratch.path() / "image.tar";
  std::vector<std::string> arguments = {"save", "--output", file};
  if (engine_.is_podman()) arguments.insert(arguments.end(), {"--quiet", "--multi-image-archive"});
  arguments.insert(arguments.end(), tags.begin(), tags.end());
  run(engine_.command(arguments), log);

  const fs::path unpacked = scratch.path() / "image";
  make_folders(unpacked / "archive");
  run({.argv = {"tar", "--extract", "--no-same-owner", "--force-local", "--file", file},
       .cwd = unpacked / "archive"},
      log);
  share_blobs(unpacked / "archive", folder_ / "blobs");
  write_file(unpacked / "tags", join(tags, "\n") + "\n");
  remove_tree(folder);
  make_folders(folder.parent_path());
  fs::rename(unpacked, folder);
}

void LayerStore::drop_unused() const {
  const auto oldest = fs::file_time_type::clock::now() - kept_unused;
  for (const fs::path& folder : list_folder(folder_ / "images")) {
    std::error_code missing;
    if (fs::last_write_time(folder / "tags", missing) < oldest) remove_tree(folder);
  }
  drop_unheld_blobs(folder_);
}

std::vector<fs::path> stored_images(const fs::path& builder_folder) {
  return list_folder(builder_folder / store_name / "images");
}

void remove_stored_image(const fs::path& builder_folder, const fs::path& image) {
  // First, so that what a kill leaves is not taken for an image.
  remove_tree(image / "tags");
  remove_tree(image);
  remove_tree(builder_folder / store_name / "scratch");
  drop_unheld_blobs(builder_folder / store_name);
}

}  // namespace kw
