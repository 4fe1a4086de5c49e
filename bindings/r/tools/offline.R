# A profile that gives R an empty repository, so that no test looks for CRAN.
local({
  repository <- tempfile()
  dir.create(file.path(repository, "src", "contrib"), recursive = TRUE)
  file.create(file.path(repository, "src", "contrib", "PACKAGES"))
  options(repos = c(CRAN = paste0("file://", repository)))
})
