#include "coppice/core/date.hpp"

#include <gtest/gtest.h>

#include <array>
#include <ctime>
#include <random>

#include "coppice/core/error.hpp"

namespace coppice {
namespace {

constexpr std::int64_t kMidnight = 1'698'796'800;      // 2023-11-01
constexpr std::int64_t kMorning = kMidnight + 36'900;  // 10:15

TEST(Date, NamesAPeriodAsLongAsItsLastUnit) {
  for (const char* text : {"2023-11-01", "2023/11/1", " 1 Nov 2023", "November 1, 2023",
                           "01-NOV-2023", "2023-Nov-01", "Wednesday, 1 November 2023"}) {
    EXPECT_EQ(parse_date(text), (Period{kMidnight, kMidnight + 86'400})) << text;
  }
  for (const char* text :
       {"2023-11-01T10:15:00", "2023-11-01 10:15:00.999Z", "2023-11-01T15:45:00+05:30",
        "2023-10-31T23:15:00-11", "20231101T101500Z", "Wed Nov  1 10:15:00 UTC 2023",
        "Wed, 01 Nov 2023 11:15:00 +0100", "Nov 1, 2023, 12:15:00 PM +02:00"}) {
    EXPECT_EQ(parse_date(text), (Period{kMorning, kMorning + 1})) << text;
  }
  EXPECT_EQ(parse_date("2023-11-01 10:15"), (Period{kMorning, kMorning + 60}));
  EXPECT_EQ(parse_date("2023-11"), (Period{kMidnight, kMidnight + 2'592'000}));
  EXPECT_EQ(parse_date("Nov 2023"), parse_date("2023-11"));
}

TEST(Date, RefusesWhatIsAmbiguousOrImpossible) {
  for (const char* text :
       {"", "2023", "20231101", "2023-1", "01/02/2024", "2023-02-29", "2023-13-01", "2023-11/01",
        "2023-11-01T24:00", "2023-11-01T10:60", "2023-11-01 10:15 PST", "2023.11.01", "Nov 1",
        "Nov 1 23", "2023-11-011", "2023-11-00", "may"}) {
    EXPECT_FALSE(parse_date(text)) << text;
  }
  EXPECT_TRUE(looks_like_date("1/2/24"));
  EXPECT_FALSE(looks_like_date("2023.1.0") || looks_like_date("16-16-16") || looks_like_date("12"));
  EXPECT_NE(why_not_a_date("01/02/2024").find("ambiguous"), std::string::npos);
  EXPECT_NE(why_not_a_date("2023-02-29").find("is not a date"), std::string::npos);
  EXPECT_THROW(iso_date(kCalendar.end), Error);
  EXPECT_EQ(iso_time(kCalendar.end - 1), "9999-12-31T23:59:59Z");
  EXPECT_EQ(iso_time(kCalendar.first), "0000-01-01T00:00:00Z");
}

TEST(Date, AgreesWithTheCLibrary) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution<std::time_t> times(-30'000'000'000, kCalendar.end - 1);
  for (int round = 0; round < 2000; ++round) {
    const std::time_t time = times(random);
    std::tm parts{};
    gmtime_r(&time, &parts);
    const auto written = [&](const char* format) {
      std::array<char, 64> text{};
      return std::string(text.data(), std::strftime(text.data(), text.size(), format, &parts));
    };
    ASSERT_EQ(iso_time(time), written("%FT%TZ"));
    for (const char* format : {"%FT%TZ", "%a %b %e %T %Y", "%B %d, %Y %I:%M:%S %p"}) {
      ASSERT_EQ(parse_date(written(format)), (Period{time, time + 1})) << written(format);
    }
  }
}

}  // namespace
}  // namespace coppice
