# Defines exectime::exectime and, where they were built, ::opencl, ::opencl-direct and ::cuda, from the
# pkg-config files that were installed with this one.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

function(_exectime_import module target)
  get_filename_component(folder "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig" ABSOLUTE)
  if(TARGET ${target} OR NOT EXISTS "${folder}/${module}.pc")
    return()
  endif()
  set(callers_path "$ENV{PKG_CONFIG_PATH}")
  set(ENV{PKG_CONFIG_PATH} "${folder}:${callers_path}")
  pkg_check_modules(_${module} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
  set(ENV{PKG_CONFIG_PATH} "${callers_path}")
  add_library(${target} ALIAS PkgConfig::_${module})
endfunction()

_exectime_import(exectime exectime::exectime)
_exectime_import(exectime-opencl exectime::opencl)
_exectime_import(exectime-opencl-direct exectime::opencl-direct)
_exectime_import(exectime-cuda exectime::cuda)
