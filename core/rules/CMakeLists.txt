reaxis_library(rules SOURCES matching.cc name_pattern.cc parse.cc rule.cc DEPS reaxis_ops)
