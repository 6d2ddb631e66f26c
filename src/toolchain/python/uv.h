// Runs uv, with the user's index settings and its output in a log.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"

namespace kw {

// On PATH, or beside this program. Throws if there is none.
fs::path find_uv(const Variables& variables);

class Uv {
 public:
  // An empty `download_dir` leaves uv's cache where it is. What goes into that is noted in
  // `cache_dir`, which is ours.
  Uv(fs::path program, Host host, const fs::path& download_dir, fs::path cache_dir, const Log& log);

  void make_environment(const fs::path& interpreter, const fs::path& folder) const;
  // `arguments` are requirements, wheels and flags. `index` is searched before the usual ones.
  void install(const fs::path& environment, const std::vector<std::string>& arguments,
               const std::string& index = {}) const;
  // One package without its dependencies, from `index` and nowhere else.
  void install_from(const fs::path& environment, const std::string& requirement,
                    const std::string& index) const;
  // A wheel without its dependencies, unpacked in `scratch` and not in uv's cache.
  void install_uncached(const fs::path& environment, const fs::path& wheel,
                        const fs::path& scratch) const;
  void uninstall(const fs::path& environment, const std::vector<std::string>& names) const;

  // What `uv pip compile` prints. A named `index` stands alone, or before the usual ones.
  enum class Others { none, too };
  std::string resolve(const std::string& requirement, const std::vector<std::string>& flags,
                      const std::string& index, Others others = Others::none) const;

  const Host& host() const { return host_; }
  // "0.9.5".
  std::string version() const;
  // The default index, for records.
  std::string default_index() const;
  // Every setting that decides where packages come from.
  std::string describe_indexes() const;

 private:
  void run(std::vector<std::string> command, const std::vector<std::string>& arguments,
           const Host& host) const;

  Host host_with(const std::string& index, Others others) const;

  fs::path program_;
  Host host_;
  fs::path cache_dir_;
  const Log& log_;
};

}  // namespace kw
