// Mercer for C++17: support vector machines and other kernel machines.
//
//     auto model = mercer::fit(mercer::Params("c-svc").set("C", 10), x, y);
//     std::vector<double> labels = model.predict(x);
//
// Each function here is the one of like name in mercer.h, which says what it computes. Objects own
// their handles and can be moved, and threads may share a const one. A failure throws mercer::Error,
// and an exception from one of your callbacks comes out of the call that it served, unchanged.

#ifndef MERCER_HPP
#define MERCER_HPP

#include <mercer.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// Each part builds on those before it. `make install` joins them into this one file.
#include "parts/views.hpp"
#include "parts/crossing.hpp"
#include "parts/data.hpp"
#include "parts/kernel.hpp"
#include "parts/model.hpp"
#include "parts/calibration.hpp"
#include "parts/selection.hpp"
#include "parts/theory.hpp"

#endif
