// Changes one value of a JSON object and keeps its syntax, which few changes of bytes would.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "base/json.h"
#include "base/read_json.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace {

using Json = nlohmann::ordered_json;

void mutate(Json& root, std::minstd_rand& random) {
  Json* value = &root;
  while (value->is_structured() && !value->empty() && random() % 16 != 0)
    value = &*std::next(value->begin(), static_cast<std::ptrdiff_t>(random() % value->size()));
  if (value->is_string() && random() % 8 != 0) {
    auto& text = value->get_ref<std::string&>();
    const std::size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
  } else if (value->is_array() && !value->empty() && random() % 2 == 0) {
    value->push_back(Json(value->front()));
  } else {
    const std::array<Json, 10> others = {
        nullptr, true, "", 0, -1, 1e99, random(), UINT64_MAX, Json::array(), Json::object()};
    *value = others.at(random() % others.size());
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  Json json = kw::try_parse_json({data, size});
  if (!json.is_object() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  mutate(json, random);
  const std::string text = kw::compact_json(json) + "\n";
  if (text.size() > max_size) return size;
  std::ranges::copy(text, data);
  return text.size();
}
