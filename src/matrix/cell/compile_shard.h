// Dividing one cell's compiles among shards that cannot talk to each other.
//
// A shard leaves STEM.json in the cell's folder. Its format is a build record's, with only the
// times.
#pragma once

#include <set>

#include "compile/shard/share.h"
#include "compile/tally.h"
#include "model/plan/cell.h"

namespace kw {

// Seconds for each step, by file.
using CompileTimes = std::map<std::string, std::map<std::string, double>>;

// Of every build record and every shard's file at or below `path`. None for an empty path.
CompileTimes read_compile_times(const fs::path& path);

// "compile-shard-2-of-8", which begins the names of its log and its file of times.
std::string shard_stem(const Shard& shard);
std::string shard_log_name(const Shard& shard);

// The same table on every machine that has these sources and these times. `archs` are those by
// which a file may be divided.
std::map<std::string, cc::CompileShare::Owners> assign_compiles(
    const std::vector<std::string>& sources, const CompileTimes& times,
    const std::set<std::uint64_t>& archs, std::size_t count);

// `root` is the staged copy, before anything has run in it.
cc::CompileShare share_of(const Cell& cell, const fs::path& root);

}  // namespace kw
