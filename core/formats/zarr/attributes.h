// Attributes and axis names, and the ways in which xarray keeps axis names and gaps in each
// version.
#pragma once

#include <string>
#include <vector>

#include "core/formats/variable.h"
#include "core/formats/zarr/metadata.h"

namespace reaxis {

Attributes AttributesOf(const JsonValue& object);
std::string AttributesJson(const Attributes& attributes);

// `document` is the array's metadata, and `attributes` the object of its attributes.
ResultLabels ReadZarrLabels(const ZarrArray& array, const JsonValue& document,
                            const JsonValue& attributes);

// The reverse: gives the attributes to write, and may set the array's fill value. `for_xarray` is
// whether its axes have names, or it has no axes and other arrays have names.
Attributes WriteZarrLabels(const ResultLabels& labels, bool for_xarray, ZarrArray& array);

std::string AxisNamesJson(const std::vector<std::string>& names);

}  // namespace reaxis
