#include "server/tensor_service.h"

#include <string>
#include <utility>

#include "core/base/status.h"
#include "reaxis/v1/tensor_service.pb.h"
#include "reaxis/version.h"
#include "server/early_upload.h"
#include "server/transfer.h"
#include "wire/types.h"

namespace reaxis::server {
namespace {

using wire::Method;

// A job of at most this much work ends so soon that its header can leave with its results, which
// spares the caller a wake-up.
constexpr Index kBriefWork = 1 << 20;

absl::Status ReadAndPlan(JobRunner& runner, Job& job, Method method) {
  REAXIS_RETURN_IF_ERROR(runner.ReadRequest(job, [&](wire::Rope message) -> absl::Status {
    REAXIS_ASSIGN_OR_RETURN(job.request,
                            wire::DecodeRequest(method, std::move(message), runner.pool()));
    REAXIS_RETURN_IF_ERROR(runner.Bind(job));
    if (method == Method::kTransformStream && StreamsAnImage(job.request)) return absl::OkStatus();
    return runner.MakePlan(job);
  }));
  if (job.plan != nullptr) return absl::OkStatus();
  REAXIS_RETURN_IF_ERROR(ReceiveImages(runner, job));
  return runner.MakePlan(job);
}

absl::Status ServeTransform(JobRunner& runner, Job& job, Method method) {
  REAXIS_RETURN_IF_ERROR(ReadAndPlan(runner, job, method));
  const bool streams = method == Method::kTransformStream;
  const bool brief = !streams && job.plan->cost.work <= kBriefWork;
  Upload upload(job.caller, job.callers_inputs(), streams);
  Download download(job.caller, upload, brief ? Flush::kWithNext : Flush::kNow);
  REAXIS_RETURN_IF_ERROR(runner.Run(job, download, [&] { return upload.Finish(); }));
  return job.caller.Write(wire::EncodeSummary(job.caller.record().times), Flush::kWithStatus);
}

absl::Status ServeApply(JobRunner& runner, Job& job) {
  job.whole_reply = {wire::kMaxMessageBytes, "Transform"};
  REAXIS_RETURN_IF_ERROR(ReadAndPlan(runner, job, Method::kApply));
  return runner.RunWhole(job, [&](std::span<const Tensor> results) {
    return job.caller.Write(wire::EncodeApplyReply(results, job.caller.record().times),
                            Flush::kWithStatus);
  });
}

absl::Status ServeDescribe(JobRunner& runner, Job& job) {
  job.only_describes = true;
  REAXIS_RETURN_IF_ERROR(ReadAndPlan(runner, job, Method::kDescribe));
  return job.caller.Write(wire::EncodeDescription(Describe(*job.request.chain, *job.plan)),
                          Flush::kWithStatus);
}

void ListFolder(const PipelineFolder& folder, v1::GetServerInfoResponse& info) {
  for (const auto& [name, text] : folder.pipelines()) {
    v1::Pipeline& pipeline = *info.add_pipelines();
    pipeline.set_name(name);
    pipeline.set_chain(text);
  }
  for (const auto& [name, tensor] : folder.tensors()) {
    v1::ResidentTensor& resident = *info.add_resident_tensors();
    resident.set_name(name);
    wire::SetSpec(tensor.spec, resident);
    resident.set_in_memory(tensor.store->access() == Access::kMemory);
  }
}

absl::Status ServeServerInfo(JobRunner& runner, Job& job) {
  REAXIS_RETURN_IF_ERROR(runner.ReadRequest(job, wire::DecodeEmptyRequest));
  const Config& config = runner.config();
  v1::GetServerInfoResponse info;
  info.set_version(std::string(Version()));
  info.set_threads(runner.threads());
  info.set_instruction_set(std::string(Executor::InstructionSet()));
  v1::Limits& limits = *info.mutable_limits();
  limits.set_memory_bytes(config.memory_limit);
  limits.set_spill_bytes(config.spill_limit);
  limits.set_max_output_bytes(config.max_output);
  limits.set_max_work(config.max_work);
  limits.set_max_pixels(config.max_pixels);
  limits.set_max_message_bytes(wire::kMaxMessageBytes);
  limits.set_max_inputs(kMaxInputs);
  limits.set_max_steps(kMaxSteps);
  limits.set_max_calls(runner.budget().calls);
  info.set_pipelines_only(config.pipelines_only);
  ListFolder(*runner.pipelines().current(), info);
  // With a large folder, the reply is more than an open call may hold unseen.
  REAXIS_RETURN_IF_ERROR(
      job.slot.AddRequest(2 * static_cast<Index>(info.ByteSizeLong()), /*large=*/false));
  return job.caller.Write(wire::Rope(info.SerializeAsString()), Flush::kWithStatus);
}

}  // namespace

absl::Status ServeTensorCall(JobRunner& runner, Method method, Stream& stream) {
  return runner.Serve(method, stream, [&](Job& job) {
    if (method == Method::kApply) return ServeApply(runner, job);
    if (method == Method::kGetServerInfo) return ServeServerInfo(runner, job);
    if (method == Method::kDescribe) return ServeDescribe(runner, job);
    return ServeTransform(runner, job, method);
  });
}

}  // namespace reaxis::server
