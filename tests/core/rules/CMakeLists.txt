reaxis_fuzzer(rules DEPS reaxis_rules)
