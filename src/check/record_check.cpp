#include "check/record_check.h"

#include <map>

#include "base/text.h"
#include "format/zip/zip_member.h"

// The EVP interface would link every algorithm into the binary.
#include <openssl/sha.h>

namespace kw {
namespace {

// The wheel format allows stronger hashes than SHA-256, though no common backend writes them.
std::string longer_hash(const ZipReader& zip, const ZipEntry& entry, bool is_512) {
  SHA512_CTX state;
  is_512 ? SHA512_Init(&state) : SHA384_Init(&state);
  stream_member(zip, entry,
                [&](Bytes piece) { SHA512_Update(&state, piece.data(), piece.size()); });
  ByteBuffer digest(is_512 ? SHA512_DIGEST_LENGTH : SHA384_DIGEST_LENGTH);
  SHA512_Final(digest.data(), &state);
  return record_hash(is_512 ? "sha512" : "sha384", digest);
}

// Empty if the row is true of the member.
std::string fault_of(const Contents& contents, const Member& member, const RecordRow& row) {
  if (!row.size.empty() && parse_number(row.size) != member.entry->size) {
    return format("RECORD gives its size as {}, but it is {}", row.size, member.entry->size);
  }
  if (!member.sha256) return {};
  const std::string algorithm = row.hash.substr(0, row.hash.find('='));
  if (algorithm != "sha256" && algorithm != "sha384" && algorithm != "sha512") {
    return "RECORD gives it no SHA-256, SHA-384 or SHA-512 hash";
  }
  const std::string actual =
      algorithm == "sha256"
          ? record_hash(*member.sha256)
          : longer_hash(contents.wheel->zip(), *member.entry, algorithm == "sha512");
  const std::string stated = row.hash.substr(0, row.hash.find_last_not_of('=') + 1);
  return stated == actual ? "" : "its hash is not the one in RECORD";
}

}  // namespace

void check_record(const Contents& contents, Findings& findings) {
  const std::string record = contents.wheel->dist_info() + "/RECORD";
  std::optional<std::vector<RecordRow>> rows;
  try {
    rows = contents.wheel->read_record();
    if (!rows) throw Error("RECORD is missing", "it is missing");
  } catch (const Error& error) {
    findings.push_back(make_finding("metadata-invalid", record, error.cause()));
    return;
  }

  const auto report = [&](const std::string& member, const std::string& message) {
    findings.push_back(make_finding("record-mismatch", member, message).caused_by(record));
  };
  if (!decodes_as_utf8(format_record(*rows))) {
    findings.push_back(
        make_finding("metadata-invalid", record, "it is not UTF-8, so pip refuses the wheel"));
  }
  std::multimap<std::string_view, const RecordRow*> unmatched;
  for (const RecordRow& row : *rows) unmatched.emplace(row.path, &row);
  for (const Member& member : contents.members) {
    const std::string& name = member.entry->name;
    const auto [first, last] = unmatched.equal_range(name);
    if (name != record && name != record + ".jws" && name != record + ".p7s") {
      if (first == last) report(name, "RECORD does not list it");
      for (auto row = first; row != last; ++row) {
        if (const auto fault = fault_of(contents, member, *row->second); !fault.empty()) {
          report(name, fault);
        }
      }
    }
    unmatched.erase(first, last);
  }
  for (const auto& [path, row] : unmatched) {
    if (!path.ends_with('/')) report(row->path, "RECORD lists it, but it is not in the wheel");
  }
}

}  // namespace kw
