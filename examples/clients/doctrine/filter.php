<?php
$config->setSchemaAssetsFilter(fn ($asset): bool => !str_starts_with(is_string($asset) ? $asset : $asset->getName(), '_idgen.'));
