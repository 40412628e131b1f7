import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

export default defineConfig(
  { ignores: ['**/lib'] },
  { languageOptions: { globals: { console: 'readonly', process: 'readonly' } } },
  js.configs.recommended,
  typescript.configs.recommended,
);
