// Notes servers and routes as the app sets them up. Routers forget their mount paths unless told to keep them.
"use strict";

const channels = require("node:diagnostics_channel");
const net = require("node:net");
const { afterLoad } = require("./hooks.cjs");

const MOUNT = Symbol("mount");
const METHOD = Symbol("method");
const servers = [];
const expressApps = [];
const fastifyRoutes = [];
const instances = [];
// The properties that an object had before the app could add its own.
const builtInNames = new Map([[globalThis, new Set(Object.keys(globalThis))]]);

function keepMounts(holder, stackOf) {
  const { use } = holder;
  holder.use = function (...given) {
    const result = use.apply(this, given);
    const hasPath = typeof [given[0]].flat(Infinity)[0] !== "function";
    const handlers = given.slice(hasPath ? 1 : 0).flat(Infinity);
    stackOf(this).slice(-handlers.length).forEach((layer, position) => {
      layer[MOUNT] = { paths: hasPath ? [given[0]].flat(Infinity) : ["/"], handler: handlers[position] };
    });
    return result;
  };
}

// Express 4 has `_router`, and throws when `router` is read.
const stackOfApp = (app) => ("lazyrouter" in app ? app._router : app.router)?.stack ?? [];

function install() {
  const { listen } = net.Server.prototype;
  net.Server.prototype.listen = function (...given) {
    servers.push(this);
    return listen.apply(this, given);
  };
  afterLoad("router/index.js", (Router) => Router.prototype?.use && keepMounts(Router.prototype, (r) => r.stack));
  afterLoad("express/lib/router/index.js", (router) => keepMounts(router, ({ stack }) => stack));
  afterLoad("express/lib/application.js", (application) => {
    keepMounts(application, stackOfApp);
    const { init } = application;
    application.init = function () {
      expressApps.push(this);
      return init.call(this);
    };
  });
  // Nest hands its router a closure of its own in place of the controller's method.
  afterLoad("@nestjs/core/router/router-explorer.js", ({ RouterExplorer: { prototype } }) => {
    const { createCallbackProxy } = prototype;
    prototype.createCallbackProxy = function (controller, method, ...rest) {
      return Object.assign(createCallbackProxy.call(this, controller, method, ...rest), { [METHOD]: method });
    };
  });
  afterLoad("koa/lib/application.js", ({ prototype }) => {
    const { callback } = prototype;
    prototype.callback = function () {
      instances.push(this);
      return callback.call(this);
    };
  });
  channels.subscribe("fastify.initialization", ({ fastify }) => {
    instances.push(fastify);
    builtInNames.set(fastify, new Set(Object.keys(fastify)));
    fastify.addHook("onRoute", function (route) {
      fastifyRoutes.push({ ...route, instance: this });
    });
  });
}

module.exports = { install, stackOfApp, METHOD, MOUNT, servers, expressApps, fastifyRoutes, instances, builtInNames };
