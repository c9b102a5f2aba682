# Writes the manual page `page` from the help of `program`, so that the two cannot differ.

function(append_help title)
  execute_process(COMMAND ${program} help ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(help "${text}" PARENT_SCOPE)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  string(REPLACE "`" "\\(ga" text "${text}")
  string(REPLACE "\n." "\n\\&." text "${text}")
  file(APPEND ${page} ".SH \"${title}\"\n.nf\n${text}.fi\n")
endfunction()

file(WRITE ${page} ".TH COPPICE 1\n.SH NAME\n"
                   "coppice \\- turn archives of performance profiles into HDF5 results\n")
append_help(DESCRIPTION)
string(REGEX REPLACE ".*\n(Subcommands|SUBCOMMANDS):(\n(  [^\n]*\n)*).*" "\\2" commands "${help}")
string(REGEX MATCHALL "\n  [a-z]+" commands "${commands}")
foreach(topic IN LISTS commands ITEMS statistics expressions)
  string(STRIP "${topic}" topic)
  string(TOUPPER ${topic} title)
  append_help(${title} ${topic})
endforeach()
