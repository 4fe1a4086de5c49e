# Joining other packages, whether they are loaded before this one or after. None is loaded on our account.

.onLoad <- function(libname, pkgname) {
  once_loaded("kernlab", register_kernlab)
  once_loaded("parsnip", register_parsnip)
  once_loaded("mlr3", register_mlr3)
}

# A package that has changed must not stop this one from loading.
once_loaded <- function(package, register) {
  hook <- function(...) {
    tryCatch(register(), error = function(error) warn("mercer cannot join ", package, ": ", conditionMessage(error)))
  }
  setHook(packageEvent(package, "onLoad"), hook)
  if (isNamespaceLoaded(package)) hook()
}
