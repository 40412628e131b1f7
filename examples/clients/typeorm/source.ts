import { DataSource } from 'typeorm';

import { Photo, Tag } from './entities';

export const source: DataSource = new DataSource({ type: 'postgres', entities: [Photo, Tag] });
