// How a launcher passes over the compiles of other shards, so that the build goes on.
#pragma once

#include "compile/request/request.h"
#include "compile/shard/share.h"

namespace kw::cc {

// False if the compile is another shard's. If only some of its architectures are, it sets
// `request.owns_arch`. What the build itself may run or judge is every shard's.
bool claim_for_shard(const CompileShare& share, Request& request);

// An object with nothing in it, and the dependency file. Neither goes near the cache.
void write_stand_in(const CompileShare& share, const Request& request);

// Unless it is a check, which may be meant to fail.
void note_failure(const CompileShare& share, const Request& request);

// A library of such objects may not link. That must not keep the build from its other compiles.
bool links_library(const Request& request, const std::vector<std::string>& command);
int link_leniently(const CompileShare& share, const Request& request,
                   const std::vector<std::string>& command);

}  // namespace kw::cc
