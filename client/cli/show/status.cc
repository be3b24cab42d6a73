#include "client/cli/show/status.h"

#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis::cli {
namespace {

std::string StatusJson(const ServerInfo& info) {
  const auto pipeline_json = [](const PipelineInfo& each) {
    return Cat(R"({"name":)", QuoteJson(each.name), R"(,"chain":)", QuoteJson(each.chain), "}");
  };
  const auto tensor_json = [](const ResidentTensorInfo& each) {
    return Cat(R"({"name":)", QuoteJson(each.name), R"(,"dtype":")", each.spec.dtype,
               R"(","shape":)", each.spec.shape, R"(,"in_memory":)",
               each.in_memory ? "true" : "false", "}");
  };
  return Cat(R"({"serving":true,"version":)", QuoteJson(info.version), R"(,"threads":)",
             info.threads, R"(,"instruction_set":)", QuoteJson(info.instruction_set),
             R"(,"memory_limit":)", info.memory_limit, R"(,"spill_limit":)", info.spill_limit,
             R"(,"max_output":)", info.max_output, R"(,"max_work":)", info.max_work,
             R"(,"max_calls":)", info.max_calls, R"(,"max_pixels":)", info.max_pixels,
             R"(,"pipelines_only":)", info.pipelines_only ? "true" : "false", R"(,"pipelines":[)",
             Joined(info.pipelines, ",", pipeline_json), R"(],"resident_tensors":[)",
             Joined(info.resident_tensors, ",", tensor_json), "]}\n");
}

std::string StatusText(const ServerInfo& info) {
  std::string text =
      Cat("serving\nversion       ", Printable(info.version), "\nthreads       ", info.threads,
          " (", Printable(info.instruction_set), ")\nmemory limit  ",
          FormatBytes(info.memory_limit), "\nspill limit   ", FormatBytes(info.spill_limit),
          "\nmax output    ", FormatBytes(info.max_output), "\nmax work      ", info.max_work,
          "\nmax calls     ", info.max_calls, "\n");
  if (info.max_pixels > 0) text += Cat("max pixels    ", info.max_pixels, "\n");
  if (info.pipelines_only) text += "runs          only its pipelines\n";
  for (const PipelineInfo& pipeline : info.pipelines) {
    text += Cat("pipeline      ", Printable(pipeline.name, 255), "\n");
  }
  for (const auto& [name, spec, in_memory] : info.resident_tensors) {
    text += Cat("resident      @", Printable(name, 255), "  ", spec, "  ",
                FormatBytes(DataBytes(spec)), in_memory ? " in memory\n" : " in its file\n");
  }
  return text;
}

}  // namespace

absl::Status ShowStatus(const Request& request) {
  // A health check should not wait for a server to come back.
  ClientOptions options = request.client;
  options.retries = 0;
  if (options.timeout.count() == 0) options.timeout = std::chrono::seconds(10);
  REAXIS_ASSIGN_OR_RETURN(const auto client, Client::Create(options));
  REAXIS_RETURN_IF_ERROR(client->CheckHealth());
  const absl::StatusOr<ServerInfo> info = client->GetServerInfo();
  if (info.ok()) return Print(request.json ? StatusJson(*info) : StatusText(*info));
  // Health needs no token, and the details do.
  if (!request.quiet) Say(Cat("no details: ", info.status().message()));
  return Print(request.json ? "{\"serving\":true}\n" : "serving\n");
}

}  // namespace reaxis::cli
