#include "client/cli/syntax/options.h"

#include <type_traits>
#include <utility>

#include "client/cli/syntax/values.h"
#include "core/base/status.h"
#include "core/formats/chunks/options.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

using enum Command;
using Text = const std::string&;

template <typename Field, typename Value>
absl::Status Set(Field& field, Value value) {
  field = std::move(value);
  return absl::OkStatus();
}

template <typename Field, typename Value>
absl::Status Set(Field& field, absl::StatusOr<Value> value) {
  return value.ok() ? Set(field, *std::move(value)) : value.status();
}

template <typename Item>
absl::Status Append(std::vector<Item>& list, absl::StatusOr<std::type_identity_t<Item>> item) {
  if (!item.ok()) return item.status();
  list.push_back(*std::move(item));
  return absl::OkStatus();
}

template <typename Item>
absl::Status Extend(std::vector<Item>& list, const absl::StatusOr<std::vector<Item>>& more) {
  if (more.ok()) list.insert(list.end(), more->begin(), more->end());
  return more.status();
}

absl::Status SetHeader(bool header, Request& request) {
  if (request.read.table.header) return Invalid("it contradicts --header");
  return Set(request.read.table.header, header);
}

// NumPy's "<f4" and ">i2" carry a byte order, and there the number surely counts bytes.
absl::Status SetDType(Text name, Request& request) {
  const bool ordered = name.find_first_of("<>=|") == 0;
  const std::string code = name.substr(ordered ? 1 : 0);
  if (ordered && code == "f16") {
    return Invalid(Quoted(name), " is NumPy's long double of 16 bytes, which is not read; ",
                   "for 16 bits write float16");
  }
  const bool of_eight_bytes = ordered && (code == "i8" || code == "u8");
  REAXIS_ASSIGN_OR_RETURN(request.read.dtype,
                          ParseDType(of_eight_bytes ? Cat(code.substr(0, 1), 64) : code));
  request.read.big_endian_dtype = name.starts_with('>');
  if (const std::string other = OtherMeaningOfDType(code); !other.empty()) {
    request.notes.push_back(Cat("took --dtype ", name, " for ", *request.read.dtype, "; ", other));
  }
  return absl::OkStatus();
}

absl::Status SetByteOrder(Text order, Request& request) {
  REAXIS_ASSIGN_OR_RETURN(const bool big, ParseIsBigEndian(order));
  if (request.read.big_endian_dtype && !big) return Invalid("it contradicts --dtype");
  return Set(request.read.big_endian, big);
}

void AddStepOptions(std::vector<OptionGroup>& groups) {
  const auto set_axes = [](Text v, Request& r) { return Set(r.axes, ParseAxes(v)); };
  groups.push_back(
      {"Step",
       {kPermute},
       {{"--axes", "A,B,C", "Output axis i is input axis AXES[i] (default: reverse)", set_axes},
        {"--inverse", "", "Input axis i goes to position AXES[i] instead",
         [](Text, Request& r) { return Set(r.inverse, true); }}}});
  groups.push_back(
      {"Step",
       {kReduce},
       {{"--op", "OP", "sum, mean, max, argmax, std, ..., or several with commas",
         [](Text v, Request& r) { return Set(r.ops, ParseOps(v)); }},
        {"--axes,--axis", "A,B", "The axes to reduce (default: all)", set_axes},
        {"--keepdims", "", "Keep them, with extent 1",
         [](Text, Request& r) { return Set(r.keepdims, true); }},
        {"--skip-nan", "", "Leave out NaN", [](Text, Request& r) { return Set(r.skip_nan, true); }},
        {"--mask", "FILE", "Keep only the elements where this is not zero",
         [](Text v, Request& r) { return Append(r.with, NamedFile{"mask", v}); }},
        {"--quantile", "Q", "Which one, from 0 to 1, or several with commas; also --q",
         [](Text v, Request& r) { return Set(r.quantiles, ParseReals(v)); }},
        {"--ddof", "N", "var and std divide by the count less N (default: 0)",
         [](Text v, Request& r) { return Set(r.ddof, ParseReal(v)); }}}});
  groups.push_back({"Step",
                    {kRearrange},
                    {{"--size", "NAME=N...", "The length of an axis of the pattern",
                      [](Text v, Request& r) { return Extend(r.sizes, ParseSizes(v)); }}}});
  groups.push_back({"Step",
                    {kStack, kConcat},
                    {{"--axis", "N", "The axis to join along (default: 0)", [](Text v, Request& r) {
                        const bool is_name = r.command == kConcat && IsAxisName(v);
                        return is_name ? Set(r.axis_name, v) : Set(r.axis, ParseInteger(v));
                      }}}});
}

void AddChainOptions(std::vector<OptionGroup>& groups) {
  groups.push_back({"Chain",
                    {kStack},
                    {{"--each", "CHAIN", "Runs on each input first, so their shapes may differ",
                      [](Text v, Request& r) { return Set(r.text, v); }}}});
  groups.push_back(
      {"Chain",
       {kApply, kExplain, kStack},
       {{"--chain-file", "FILE", "Holds the chain, in place of CHAIN",
         [](Text v, Request& r) { return Set(r.text, ReadChainFile(v)); }},
        {"--pipeline", "NAME", "A chain of the server or of --pipelines, in place of CHAIN",
         [](Text v, Request& r) {
           return v.empty() ? Invalid("the name is empty") : Set(r.pipeline, v);
         }},
        {"--pipelines", "DIR", "A folder of NAME.chain, and of NAME.npy to read as @NAME",
         [](Text v, Request& r) { return Set(r.pipelines, ParseFolder(v)); }}}});
  groups.push_back(
      {"Chain",
       {kConvert, kExplain},
       {{"--rule", "RULE...", "Such as '*.qkv -> *.q, *.k, *.v : split(3)'; see docs/rules.md",
         [](Text v, Request& r) { return AddRule(v, r.rules); }},
        {"--rules", "FILE...", "Holds rules, one after the other",
         [](Text v, Request& r) { return ReadRules(v, r.rules); }}}});
  groups.push_back({"Chain",
                    {kApply, kConvert, kExplain, kStack},
                    {{"--with", "NAME=FILE...", "The input @NAME; FILE#TENSOR picks one of several",
                      [](Text v, Request& r) { return Append(r.with, ParseNamedFile(v)); }}}});
}

std::vector<OptionSyntax> InputOptions() {
  return {
      {"--from", "FORMAT", "The format to read, such as npy, raw or csv (default: by content)",
       [](Text v, Request& r) { return Set(r.read.format, FindFormat(v)); }},
      {"--tensor", "GLOB...", "The tensors to take from a file of several (default: all)",
       [](Text v, Request& r) { return Append(r.globs, v); }},
      {"--exclude", "GLOB...", "Tensors not to take, which then pass through unchanged",
       [](Text v, Request& r) { return Append(r.excluded, v); }},
      {"--only", "KIND", "With floats, take only the tensors of a float dtype",
       [](Text v, Request& r) { return Set(r.only_floats, ParseIsFloats(v)); }},
      {"--as-stored", "", "Zarr and HDF5: do not unpack, and do not turn gaps into NaN",
       [](Text, Request& r) { return Set(r.read.as_stored, true); }},
      {"--dtype", "DTYPE", "The type of raw data, of text, or of anonymous npy records", SetDType},
      {"--shape", "A,B", "Raw: the shape, with at most one -1 (default: -1)",
       [](Text v, Request& r) { return Set(r.read.shape, ParseIntegers(v)); }},
      {"--byte-order", "ORDER", "Raw: little (default) or big", SetByteOrder},
      {"--offset", "BYTES", "Raw: the bytes to skip",
       [](Text v, Request& r) { return Set(r.read.offset, ParseBytes(v)); }},
      {"--max-pixels", "N", "JPEG and PNG: the most that one may have (default: 134217728)",
       [](Text v, Request& r) { return Set(r.read.max_pixels, ParseLargeCount(v)); }},
      {"--skip-rows", "N", "CSV: the lines to skip at the start",
       [](Text v, Request& r) { return Set(r.read.table.skip_rows, ParseCount(v)); }},
      {"--header", "", "CSV: the first row is a header",
       [](Text, Request& r) { return SetHeader(true, r); }},
      {"--no-header", "", "CSV: the first row is data",
       [](Text, Request& r) { return SetHeader(false, r); }},
      {"--delimiter", "CHAR", "CSV: one character, tab or space",
       [](Text v, Request& r) { return Set(r.read.table.delimiter, ParseDelimiter(v)); }},
      {"--decimal", "CHAR", "CSV: the decimal mark, point or comma",
       [](Text v, Request& r) { return Set(r.read.table.decimal, ParseDecimalMark(v)); }},
      {"--comment", "CHARS", "CSV: the characters that start a comment, or none",
       [](Text v, Request& r) { return Set(r.read.table.comment, ParseCommentMarks(v)); }},
      {"--quote", "CHAR", "CSV: the character that quotes a cell, or none",
       [](Text v, Request& r) { return Set(r.read.table.quote, ParseQuote(v)); }},
      {"--columns", "LIST...", "CSV: headings, numbers from 0, or slices such as 1:",
       [](Text v, Request& r) { return Extend<std::string>(r.read.table.columns, SplitList(v)); }},
      {"--keep-empty-rows", "", "CSV: read an empty row as NaN",
       [](Text, Request& r) { return Set(r.read.table.keep_empty_rows, true); }},
  };
}

std::vector<OptionSyntax> EngineOptionList() {
  return {
      {"--threads", "N", "Threads that compute (default: the usable cores)",
       [](Text v, Request& r) { return Set(r.engine.threads, ParseThreads(v)); }},
      {"--memory-limit", "BYTES", "Such as 256MiB (default: half of the usable memory)",
       [](Text v, Request& r) { return Set(r.engine.memory_limit, ParseLimit(v)); }},
      {"--spill-dir", "DIR", "For temporary data (default: TMPDIR, or else /var/tmp)",
       [](Text v, Request& r) { return Set(r.engine.spill_dir, ParseFolder(v)); }},
      {"--spill-limit", "BYTES", "The most to keep there (default: no limit)",
       [](Text v, Request& r) { return Set(r.engine.spill_limit, ParseLimit(v)); }},
  };
}

std::vector<OptionSyntax> ServerOptions() {
  return {
      {"--server", "ADDRESS", "HOST:PORT or unix:PATH (default: REAXIS_SERVER, or else none)",
       [](Text v, Request& r) { return Set(r.client.addresses, SplitList(v)); }},
      {"--tls", "", "Encrypt, and trust the system's roots",
       [](Text, Request& r) { return Set(r.client.tls, true); }},
      {"--tls-ca", "FILE", "Encrypt, and trust these roots",
       [](Text v, Request& r) { return Set(r.client.tls_ca_file, v); }},
      {"--tls-cert", "FILE", "This client's certificate, for mutual TLS",
       [](Text v, Request& r) { return Set(r.client.tls_cert_file, v); }},
      {"--tls-key", "FILE", "Its private key",
       [](Text v, Request& r) { return Set(r.client.tls_key_file, v); }},
      {"--token-file", "FILE", "Holds the bearer token",
       [](Text v, Request& r) { return Set(r.client.token, ReadToken(v)); }},
      {"--timeout", "TIME", "For each call: seconds, or such as 500ms or 2m",
       [](Text v, Request& r) { return Set(r.client.timeout, ParseTimeout(v)); }},
      {"--request-id", "ID", "What the server's log calls each call",
       [](Text v, Request& r) { return Append(r.client.metadata, Header("x-request-id", v)); }},
      {"--metadata", "KEY=VALUE...", "A gRPC header for each call, such as traceparent",
       [](Text v, Request& r) { return Append(r.client.metadata, ParseMetadata(v)); }},
  };
}

}  // namespace

std::vector<OptionGroup> MakeOptionGroups() {
  const std::vector running = {kPermute, kReduce, kRearrange, kApply,
                               kStack,   kConcat, kConvert,   kExplain};
  const auto running_and = [&](std::initializer_list<Command> others) {
    std::vector commands = running;
    commands.insert(commands.end(), others);
    return commands;
  };
  std::vector<OptionGroup> groups;
  AddStepOptions(groups);
  AddChainOptions(groups);
  groups.push_back(
      {"Output",
       running,
       {{"-o,--output", "FILE", "Where to write; - is standard output (default: print)",
         [](Text v, Request& r) {
           return v.empty() ? Invalid("the path is empty") : Set(r.output, v);
         }},
        {"--name", "NAME", "What to call the result in a file of named tensors",
         [](Text v, Request& r) { return Set(r.name, v); }},
        {"--drop-others", "", "Leave out the tensors that are not picked, or that no rule takes",
         [](Text, Request& r) { return Set(r.drop_others, true); }},
        {"--timings", "", "Say where the time went",
         [](Text, Request& r) { return Set(r.timings, true); }},
        {"--to", "FORMAT", "The format to write (default: by extension)",
         [](Text v, Request& r) { return Set(r.to, FindFormat(v)); }}}});
  groups.push_back(
      {"Output",
       running_and({kInfo, kStatus}),
       {{"--json", "", "Print JSON", [](Text, Request& r) { return Set(r.json, true); }},
        {"-q,--quiet", "", "No progress bar and no notes",
         [](Text, Request& r) { return Set(r.quiet, true); }}}});
  groups.push_back(
      {"Chunked output",
       running,
       {{"--chunks", "A,B,..", "The shape of a chunk; -1 is a whole axis (default: the input's)",
         [](Text v, Request& r) { return Set(r.write.chunks, ParseChunkShape(v)); }},
        {"--shards", "A,B,..", "The shape of a Zarr shard, which is a file of several chunks",
         [](Text v, Request& r) { return Set(r.write.shards, ParseChunkShape(v)); }},
        {"--compressor", "CODEC", "zstd, blosc, gzip or none, with a level as in zstd:3",
         [](Text v, Request& r) {
           const absl::Status status = ParseCompressor(v).status();
           return status.ok() ? Set(r.write.compressor, v) : status;
         }},
        {"--zarr-format", "N", "2 or 3 (default: 3)", [](Text v, Request& r) {
           if (v != "2" && v != "3") return Invalid(Quoted(v), " is not 2 or 3");
           r.write.zarr_format = v[0] - '0';
           return absl::OkStatus();
         }}}});
  groups.push_back({"Input", running_and({kInfo}), InputOptions()});
  groups.push_back({"In this process", running_and({kInfo}), EngineOptionList()});
  // info takes these unused, so that a script can give every command the same options.
  groups.push_back({"On a server", running_and({kInfo, kStatus}), ServerOptions()});
  return groups;
}

}  // namespace reaxis::cli
