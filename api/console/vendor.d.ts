// What the vendored scripts put in the global scope, as far as we use it.
declare const React: { createElement(component: object, props: object): object };
declare const ReactDOM: { createRoot(container: Element | null): { render(page: object): void } };
declare const GraphiQL: {
  createFetcher(options: { url: string; headers: Record<string, string>; enableIncrementalDelivery: boolean }): object;
};
