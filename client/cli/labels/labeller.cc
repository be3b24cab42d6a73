#include "client/cli/labels/labeller.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/cli/labels/attributes.h"
#include "client/cli/labels/coordinates.h"
#include "client/cli/terminal.h"
#include "core/base/text.h"
#include "core/formats/json/events.h"
#include "core/ops/chain_text.h"

namespace reaxis::cli {
namespace {

SliceRange RangeOf(const AxisLabel& label, Index extent) {
  if (label.step == 0) return {};
  if (extent == 0) return {0, 0};
  const Index stop = label.start + (extent - 1) * label.step + (label.step > 0 ? 1 : -1);
  return {label.start, stop < 0 ? std::nullopt : std::optional(stop), label.step};
}

void EraseAttribute(ResultLabels& labels, std::string_view name) {
  std::erase_if(labels.attributes, [&](const Attribute& each) { return each.name == name; });
}

// Takes these names out of the list in the attribute "coordinates".
void DropCoordinates(ResultLabels& labels, const std::set<std::string>& names) {
  const Attribute* attribute = FindAttribute(labels.attributes, "coordinates");
  if (attribute == nullptr) return;
  std::vector<std::string> kept = NamesIn(*attribute);
  std::erase_if(kept, [&](const std::string& name) { return names.contains(name); });
  EraseAttribute(labels, "coordinates");
  if (!kept.empty()) labels.attributes.push_back({"coordinates", QuoteJson(Joined(kept, " "))});
}

// The group that owns an array's dimension: the nearest that has its coordinate, or else its own.
std::string OwnerOf(const std::string& name, std::string_view path,
                    const std::set<std::string>& coordinates) {
  for (std::string_view group = GroupOf(path);;
       group = GroupOf(group.substr(0, group.size() - 1))) {
    if (coordinates.contains(Cat(group, name))) return std::string(group);
    if (group.empty()) return std::string(GroupOf(path));
  }
}

// The members that the inputs after the first come from. It is null for one of another source.
std::vector<const Member*> MembersOf(std::span<const Input> others, const Inputs& inputs) {
  std::map<const Store*, const Member*> by_store;
  for (const Input& input : others) by_store[input.store.get()] = nullptr;
  for (const auto* files : {&inputs.files, &inputs.named_files}) {
    for (const InputFile& file : *files) {
      for (const Member* member : file.picked) {
        if (!member->tensor.ok()) continue;
        const auto found = by_store.find(member->tensor->store.get());
        if (found != by_store.end()) found->second = member;
      }
    }
  }
  std::vector<const Member*> members;
  members.reserve(by_store.size());
  for (const auto& [store, member] : by_store) members.push_back(member);
  return members;
}

}  // namespace

bool Labeller::Use::is_coordinate() const {
  return array->axes.size() == 1 && OwnNameOf(array->path) == array->axes[0].name;
}

Labeller::Positions Labeller::Use::positions() const {
  const AxisLabel& label = array->axes[axis];
  // Two sorts may give two orders, so nothing is sure to match a coordinate that was resampled.
  return {label.step == 0 && is_coordinate() ? -1 : label.start, label.step, array->shape[axis]};
}

Labeller::Labeller(const Request& request, const Inputs& inputs, Runner& runner,
                   const Format* format, std::vector<Job>& jobs)
    : request_(request),
      inputs_(inputs),
      runner_(runner),
      format_(format != nullptr && format->has_labels() ? format : nullptr),
      jobs_(jobs) {}

void Labeller::Add(std::span<const Input> inputs, const ResolvedChain& resolved) {
  Job& job = jobs_.back();
  const Member& member = *job.member;
  if (format_ == nullptr || member.variable == nullptr) return;
  // Nothing is known of a program that only a server has, or of what --each has made.
  const bool is_known = resolved.graph.outputs.size() == job.outputs.size() &&
                        (!request_.each || job.role == Job::kGoesAlong);
  const bool unpacked = member.packed != nullptr && inputs[0].store != member.packed->store;
  const std::vector<Kinship> kinships =
      is_known ? KinshipsOf(resolved.graph) : std::vector<Kinship>(job.outputs.size());
  const std::vector<const Member*> others = std::ranges::any_of(kinships, &Kinship::joins_others)
                                                ? MembersOf(inputs.subspan(1), inputs_)
                                                : std::vector<const Member*>();
  for (std::size_t i = 0; i < job.outputs.size(); ++i) {
    job.labels.push_back({.attributes = TrueAttributes(member, unpacked, kinships[i], others)});
    const auto& [path, spec] = job.outputs[i];
    Array& array = arrays_.emplace_back(Array{jobs_.size() - 1, i, path, spec.shape});
    if (is_known) array.axes = resolved.output_axes[i];
    array.axes.resize(spec.shape.size());
    if (job.role == Job::kGoesAlong && inputs_.files[0].IsCoordinate(member)) {
      array.follower = inputs[0];
    }
  }
}

void Labeller::AddPassedOn() {
  Job& job = jobs_.back();
  const Variable* variable = job.member->variable.get();
  if (format_ == nullptr || variable == nullptr) return;
  job.labels.push_back({.attributes = variable->attributes});
  arrays_.push_back({jobs_.size() - 1, 0, job.member->name, variable->shape,
                     LabelsOfInput(variable->axis_names, /*first=*/true)});
  arrays_.back().axes.resize(variable->shape.size());
}

void Labeller::Finish() {
  std::set<std::string> coordinates;
  bool has_names = false;
  for (Array& array : arrays_) {
    names_.emplace(OwnNameOf(array.path));
    for (const AxisLabel& label : array.axes) {
      names_.insert(label.name);
      has_names |= !label.name.empty();
    }
    if (Use{&array, 0}.is_coordinate()) coordinates.insert(array.path);
  }
  if (!has_names) return;
  std::map<std::pair<std::string, std::string>, std::vector<Use>> dimensions;
  std::map<std::pair<DimensionIndex, Index>, std::string> made_up;  // By axis and extent.
  for (Array& array : arrays_) {
    // h5py's labels are no dimensions, so they may be missing and need not agree.
    const bool are_labels =
        format_->name == "hdf5" && jobs_[array.job].member->variable->naming == Variable::kLabels;
    for (DimensionIndex axis = 0; axis < Rank(array.shape); ++axis) {
      std::string& name = LabelsOf(array).axis_names.emplace_back(array.axes[axis].name);
      if (are_labels) continue;
      if (!name.empty()) {
        dimensions[{OwnerOf(name, array.path, coordinates), name}].push_back({&array, axis});
        continue;
      }
      // xarray needs a name for every axis of a group.
      std::string& shared = made_up[{axis, array.shape[axis]}];
      if (shared.empty()) shared = NewName(Cat("dim_", axis));
      name = shared;
    }
  }
  for (const auto& [key, uses] : dimensions) Reconcile(key.second, uses);
}

void Labeller::Reconcile(const std::string& name, const std::vector<Use>& uses) {
  std::map<Positions, std::vector<Use>> versions;
  std::set<Positions> of_data;
  std::set<Positions> passed_on;
  for (const Use& use : uses) {
    versions[use.positions()].push_back(use);
    if (!use.array->follower) of_data.insert(use.positions());
    if (!jobs_[use.array->job].run) passed_on.insert(use.positions());
  }
  if (versions.size() == 1) return;

  // The name stays with what is passed on, or with the coordinate, or with the least changed axis.
  const Use leader = std::ranges::max(uses, {}, [&](const Use& use) {
    const Positions positions = use.positions();
    return std::tuple(passed_on.contains(positions), use.is_coordinate(),
                      positions.step == 1 && positions.start == 0, positions.extent);
  });
  const Positions whole = leader.positions();
  const auto is_slice = [&](const Positions& part) {
    const Index last = part.start + (part.extent - 1) * part.step;
    return leader.array->follower && part.step != 0 && std::max(part.start, last) < whole.extent;
  };
  if (versions.size() == 2 && of_data.size() == 1 && !of_data.contains(whole) &&
      is_slice(*of_data.begin())) {
    for (const Use& use : versions[whole]) Follow(use, *of_data.begin());
    Note(Cat("the coordinates along ", Quoted(name), " are sliced as the data is"));
    return;
  }
  std::set<std::string> unchanged;
  for (const Use& use : versions[whole]) unchanged.emplace(OwnNameOf(use.array->path));
  for (const auto& [positions, users] : versions) {
    if (positions == whole) continue;
    const std::string new_name = NewName(name);
    for (const auto& [array, axis] : users) {
      LabelsOf(*array).axis_names[axis] = new_name;
      DropCoordinates(LabelsOf(*array), unchanged);
    }
    const bool gets_coordinate = leader.is_coordinate() && is_slice(positions);
    if (gets_coordinate) AddCoordinate(*leader.array, new_name, positions);
    Note(Cat("the axis ", Quoted(name), " of ", Quoted(users[0].array->path, 200),
             " does not match that of ", Quoted(leader.array->path, 200), ", and is now ",
             Quoted(new_name), gets_coordinate ? ", with a coordinate of its own" : ""));
  }
}

void Labeller::AddCoordinate(const Array& whole, const std::string& name,
                             const Positions& positions) {
  Array& array = arrays_.emplace_back(whole);
  array.job = jobs_.size();
  array.path = Cat(GroupOf(whole.path), name);
  Job& job = jobs_.emplace_back(Job(jobs_[whole.job]));
  job.outputs[0].name = array.path;
  job.progress = {};
  LabelsOf(array).axis_names = {name};
  EraseAttribute(LabelsOf(array), "bounds");
  Follow({&array, 0}, positions);
}

void Labeller::Follow(const Use& use, const Positions& positions) {
  Array& array = *use.array;
  Job& job = jobs_[array.job];
  array.axes[use.axis].start = positions.start;
  array.axes[use.axis].step = positions.step;
  array.shape[use.axis] = positions.extent;
  job.outputs[0].spec.shape = array.shape;
  EraseAttribute(LabelsOf(array), "actual_range");
  std::vector<SliceItem> items;
  items.reserve(array.axes.size());
  for (std::size_t axis = 0; axis < array.axes.size(); ++axis) {
    items.emplace_back(RangeOf(array.axes[axis], array.shape[axis]));
  }
  Program program = {ChainOf({Step("slice", {{"indices", items}})})};
  program.text = ToText(program.chain);
  job.run = [runner = &runner_, program, input = *array.follower,
             progress = job.progress](Sink& sink) {
    return runner->Run(program, {&input, 1}, sink, {.progress = progress});
  };
}

std::string Labeller::NewName(const std::string& name) {
  std::string fresh = name;
  for (int number = 2; !names_.insert(fresh).second; ++number) fresh = Cat(name, "_", number);
  return fresh;
}

void Labeller::Note(const std::string& note) const {
  if (!request_.quiet) Say(note);
}

}  // namespace reaxis::cli
