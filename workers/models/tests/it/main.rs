mod reuse;
