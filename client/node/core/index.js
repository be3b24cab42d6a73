// Node's own program exports a Highway and a zlib, which must not stand in for the core's.
const { RTLD_NOW, RTLD_DEEPBIND } = require('node:os').constants.dlopen;
process.dlopen(module, `${__dirname}/core.node`, RTLD_NOW | RTLD_DEEPBIND);
