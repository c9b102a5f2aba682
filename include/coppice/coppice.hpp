#pragma once

// All that a C++ job needs; docs/library.md is its guide.

#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/job/job_file.hpp"
#include "coppice/job/run.hpp"
#include "coppice/model/reshape.hpp"
#include "coppice/parallel/launch.hpp"
#include "coppice/parallel/mpi.hpp"
#include "coppice/steps/analysis.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/export.hpp"
#include "coppice/steps/key_numbers.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/prune.hpp"
#include "coppice/steps/statistics.hpp"
#include "coppice/store/text_table.hpp"
