#include "client/cli/labeller.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/cli/attributes.h"
#include "client/cli/coordinates.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"

namespace reaxis::cli {
namespace {

// Which positions of the input an axis has. The step is 0 where that is not known.
struct Positions {
  Index start;
  Index step;
  Index extent;

  auto operator<=>(const Positions&) const = default;
};

SliceRange RangeOf(const AxisLabel& label, Index extent) {
  if (extent == 0) return {0, 0};
  const Index stop = label.start + (extent - 1) * label.step + (label.step > 0 ? 1 : -1);
  return {label.start, stop < 0 ? std::nullopt : std::optional(stop), label.step};
}

}  // namespace

Labeller::Labeller(const Request& request, const Inputs& inputs, Runner& runner)
    : request_(request), runner_(runner), coordinates_(CoordinatesOf(inputs.files[0].contents)) {
  for (const InputFile& file : request.joins() ? inputs.files : inputs.named_files) {
    others_.insert(others_.end(), file.picked.begin(), file.picked.end());
  }
}

void Labeller::Add(std::size_t number, Job& job, const Input& first, const ResolvedChain& resolved,
                   bool picked) {
  // Nothing is known of a program that only a server has.
  if (resolved.graph.outputs.size() != job.outputs.size()) return;
  const Member& member = *job.member;
  const bool unpacked = member.packed != nullptr && first.store != member.packed->store;
  const bool is_coordinate = std::ranges::binary_search(coordinates_, &member);
  const std::vector<Kinship> kinships = KinshipsOf(resolved.graph);
  for (std::size_t i = 0; i < job.outputs.size(); ++i) {
    job.labels.push_back({.attributes = TrueAttributes(member, unpacked, kinships[i], others_)});
    Array& array = arrays_.emplace_back(Array{number, i, resolved.output_axes[i]});
    array.axes.resize(job.outputs[i].spec.shape.size());
    if (is_coordinate && !picked) array.follower = first;
  }
}

void Labeller::Finish(std::vector<Job>& jobs) {
  std::set<std::string> vectors;  // The paths of the axes' own coordinates.
  bool has_names = false;
  for (const Array& array : arrays_) {
    Job& job = jobs[array.job];
    const std::string& path = job.outputs[array.output].name;
    names_.emplace(OwnNameOf(path));
    std::vector<std::string>& axis_names = job.labels[array.output].axis_names;
    for (const AxisLabel& label : array.axes) {
      names_.insert(axis_names.emplace_back(label.name));
      has_names |= !label.name.empty();
    }
    if (IsAxisCoordinate(path, axis_names)) vectors.insert(path);
  }
  // A dimension belongs to the nearest group above that has its coordinate.
  std::map<std::pair<std::string, std::string>, std::vector<Use>> dimensions;
  std::map<std::pair<DimensionIndex, Index>, std::string> made_up;
  for (Array& array : arrays_) {
    const OutputSpec& output = jobs[array.job].outputs[array.output];
    std::vector<std::string>& axis_names = jobs[array.job].labels[array.output].axis_names;
    if (!has_names) axis_names.clear();
    for (DimensionIndex axis = 0; axis < std::ssize(axis_names); ++axis) {
      std::string& name = axis_names[axis];
      if (name.empty()) {
        // xarray needs a name for every axis of a group.
        std::string& other = made_up[{axis, output.spec.shape[axis]}];
        name = other.empty() ? other = NewName(Cat("dim_", axis)) : other;
        continue;
      }
      std::string_view group = GroupOf(output.name);
      while (!group.empty() && !vectors.contains(Cat(group, name))) {
        group = GroupOf(group.substr(0, group.size() - 1));
      }
      if (!vectors.contains(Cat(group, name))) group = GroupOf(output.name);
      dimensions[{std::string(group), name}].push_back({&array, axis});
    }
  }
  for (const auto& [key, uses] : dimensions) Reconcile(jobs, key.second, uses);
}

void Labeller::Reconcile(std::vector<Job>& jobs, const std::string& name,
                         const std::vector<Use>& uses) {
  const auto output_of = [&](const Use& use) -> OutputSpec& {
    return jobs[use.array->job].outputs[use.array->output];
  };
  const auto is_vector = [&](const Use& use) {
    return use.array->axes.size() == 1 && OwnNameOf(output_of(use).name) == name;
  };
  const auto positions_of = [&](const Use& use) {
    const AxisLabel& label = use.array->axes[use.axis];
    // Two sorts may give two orders, so nothing is sure to match a coordinate that was resampled.
    return Positions{label.step == 0 && is_vector(use) ? -1 : label.start, label.step,
                     output_of(use).spec.shape[use.axis]};
  };
  const auto follow = [&](Job& job, Array& array, DimensionIndex axis, const Positions& wanted) {
    array.axes[axis] = {name, wanted.start, wanted.step};
    job.outputs[0].spec.shape[axis] = wanted.extent;
    Reslice(job, array);
  };
  std::map<Positions, std::vector<Use>> versions;
  std::set<Positions> of_data;
  for (const Use& use : uses) {
    versions[positions_of(use)].push_back(use);
    if (!use.array->follower) of_data.insert(positions_of(use));
  }
  if (versions.size() == 1) return;

  // The name stays with the coordinate, or else with the axis that is nearest to what it was.
  const Use leader = std::ranges::max(uses, {}, [&](const Use& use) {
    const Positions positions = positions_of(use);
    return std::tuple(is_vector(use), positions.step == 1 && positions.start == 0,
                      positions.extent);
  });
  const Positions whole = positions_of(leader);
  const auto is_slice = [&](const Positions& part) {
    const Index last = part.start + (part.extent - 1) * part.step;
    return leader.array->follower && part.step != 0 && std::max(part.start, last) < whole.extent;
  };
  if (versions.size() == 2 && of_data.size() == 1 && !of_data.contains(whole) &&
      is_slice(*of_data.begin())) {
    for (const Use& use : versions[whole]) {
      follow(jobs[use.array->job], *use.array, use.axis, *of_data.begin());
    }
    return Note(Cat("the coordinates along ", Quoted(name), " are sliced as the data is"));
  }
  for (const auto& [positions, users] : versions) {
    if (positions == whole) continue;
    const std::string new_name = NewName(name);
    for (const auto& [array, axis] : users) {
      ResultLabels& labels = jobs[array->job].labels[array->output];
      labels.axis_names[axis] = new_name;
      std::erase_if(labels.attributes,
                    [](const Attribute& each) { return each.name == "coordinates"; });
    }
    const bool gets_coordinate = is_vector(leader) && is_slice(positions);
    Note(Cat("the axis ", Quoted(name), " of ", Quoted(output_of(users[0]).name, 200),
             " no longer matches that of ", Quoted(output_of(leader).name, 200), ", and is now ",
             Quoted(new_name), gets_coordinate ? ", with a coordinate of its own" : ""));
    if (!gets_coordinate) continue;
    Job copy = jobs[leader.array->job];
    Array array = *leader.array;
    copy.outputs[0].name = Cat(GroupOf(copy.outputs[0].name), new_name);
    copy.labels[0].axis_names = {new_name};
    std::erase_if(copy.labels[0].attributes,
                  [](const Attribute& each) { return each.name == "bounds"; });
    copy.progress = {};
    follow(copy, array, 0, positions);
    jobs.push_back(std::move(copy));
  }
}

void Labeller::Reslice(Job& job, const Array& array) {
  std::vector<SliceItem> items;
  for (std::size_t axis = 0; axis < array.axes.size(); ++axis) {
    const AxisLabel& label = array.axes[axis];
    items.emplace_back(label.step == 0 ? SliceRange()
                                       : RangeOf(label, job.outputs[0].spec.shape[axis]));
  }
  Program program = {ChainOf({Step("slice", {{"indices", items}})})};
  program.text = ToText(program.chain);
  std::erase_if(job.labels[0].attributes,
                [](const Attribute& each) { return each.name == "actual_range"; });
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
