# Writes r_classes.RData: made-up columns of the classes that R's users have. Run it in this folder.
trial <- data.frame(
  days = c(5L, NA, 7L), died = c(TRUE, FALSE, NA), city = c("Zürich", NA, "Łódź"),
  size = factor(c("large", NA, "small"), c("small", "large")),
  entered = as.Date(c("2020-07-01", NA, "1969-12-31")),
  seen = as.POSIXct(c("2020-07-01 12:00", NA, "2020-07-02 00:00"), tz = "UTC"),
  wait = as.difftime(c(1, NA, 2), units = "weeks")
)
trial$scaled <- scale(c(1, 2, 3))
trial$outcome <- survival::Surv(c(5, 6, 7), c(1, 0, 1))
trial$status <- structure(c(0, 1, 1), labels = c(Alive = 0, Dead = 1),
                          class = c("haven_labelled", "vctrs_vctr", "double"))
trial$long <- structure(readBin(as.raw(rep(c(1, 0, 0, 0, 0, 0, 0, 1), 3)), "double", 3, endian = "little"),
                        class = "integer64")
trial$flag <- structure(c(0, 1, 1), label = "Censoring flag")
class(trial) <- c("tbl_df", "tbl", "data.frame")
other <- data.frame(x = 1:2)
twice <- data.frame(x = 1:2, x = 3:4, check.names = FALSE)
helper <- function(x) x + 1
fit <- lm(x ~ 1, other)
save(trial, other, twice, helper, fit, file = "r_classes.RData", compress = "xz")
saveRDS(1:2e9, "r_long_sequence.rds")
saveRDS(c(a = 1), "r_vector.rds")
Sys.setenv(TZ = "America/New_York")
typed <- c("2020-07-01 00:00", NA, "1950-01-15 23:30")
zones <- data.frame(tokyo = as.POSIXct(typed, "Asia/Tokyo"), own = as.POSIXct(typed),
                    unknown = as.POSIXct(typed, "CEST"))
saveRDS(zones, "r_time_zones.rds")
