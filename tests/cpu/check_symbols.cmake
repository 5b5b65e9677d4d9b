# Fails if an instruction set's objects offer the linker a function from outside that set's
# namespace, which it could pick for code that must run on any processor.
execute_process(COMMAND ${NM} --defined-only --extern-only --demangle ${OBJECTS}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]*" functions "${symbols}")
if(NOT functions)
  message(FATAL_ERROR "no functions in ${OBJECTS}")
endif()
list(FILTER functions EXCLUDE REGEX "tenon::cpu::${ISA}::")
if(functions)
  message(FATAL_ERROR "outside tenon::cpu::${ISA}: ${functions}")
endif()
