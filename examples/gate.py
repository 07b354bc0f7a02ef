"""A small game: drag to select units, right-click to send them, steer the hero with the arrows, and Space is the gate.

It needs pygame-ce: pip install pygame-ce
"""

import numpy as np
import pygame

import orbway as ow

WIDTH, HEIGHT, PIXELS = 40, 24, 24
GATE = [(20, 11), (20, 12)]
GRASS, WALL, UNIT, SELECTED, STUCK = (96, 140, 80), (70, 66, 62), (50, 80, 170), (250, 220, 90), (200, 60, 50)
HERO, HERO_SPEED = (245, 245, 240), 5
ARROWS = {pygame.K_LEFT: (-1, 0), pygame.K_RIGHT: (1, 0), pygame.K_UP: (0, -1), pygame.K_DOWN: (0, 1)}


class Game:
    def __init__(self) -> None:
        pygame.init()
        pygame.display.set_caption("Drag: select. Right-click: send. Arrows: hero. Space: gate.")
        self.screen = pygame.display.set_mode((WIDTH * PIXELS, HEIGHT * PIXELS))
        world = ow.World.flat(WIDTH, HEIGHT)
        world.paint([(20, y) for y in range(HEIGHT) if (20, y) not in GATE], ow.Tile.WALL)
        self.sim, self.gate_is_open = ow.Simulation(world), True
        cells = [(x, y) for x in range(4, 12) for y in range(7, 17)]
        self.sim.movers.spawn(cells, speed=3, radius=np.random.default_rng(0).choice([0.25, 0.3, 0.45], len(cells)))
        self.hero, self.heading = self.sim.movers.spawn((1, 18), HERO_SPEED, radius=0.4)[0], np.zeros(2)
        self.selected, self.dragged_from = np.zeros(len(self.sim.movers), bool), None

    def pixels(self, position: np.ndarray) -> list[int]:
        """Cells are a metre wide, and a position is that of a cell's centre."""
        return ((position[:2] + 0.5) * PIXELS).astype(int).tolist()

    def box_to(self, corner: tuple[int, int]) -> pygame.Rect:
        box = pygame.Rect(self.dragged_from, np.subtract(corner, self.dragged_from).tolist())
        box.normalize()
        return box

    def handle(self, event: pygame.Event) -> None:
        movers = self.sim.movers
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self.dragged_from = event.pos
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT and self.dragged_from:
            # A click without a drag picks the unit under it.
            box, self.dragged_from = self.box_to(event.pos).inflate(PIXELS // 2, PIXELS // 2), None
            self.selected = np.array([box.collidepoint(self.pixels(position)) for position in movers.positions])
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            goal = np.clip(np.floor_divide(event.pos, PIXELS), 0, (WIDTH - 1, HEIGHT - 1))
            movers.send(movers.ids[self.selected], goal)
        elif event.type in (pygame.KEYDOWN, pygame.KEYUP) and event.key in ARROWS:
            self.heading += np.multiply(ARROWS[event.key], 1 if event.type == pygame.KEYDOWN else -1)
            movers.steer(self.hero, HERO_SPEED * self.heading / max(np.hypot(*self.heading), 1))
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE:
            self.gate_is_open = not self.gate_is_open
            self.sim.world.paint(GATE, ow.Tile.AIR if self.gate_is_open else ow.Tile.WALL)

    def draw(self) -> None:
        movers = self.sim.movers
        self.screen.fill(GRASS)
        for y, x in np.argwhere(self.sim.world.tile() == ow.Tile.WALL).tolist():
            self.screen.fill(WALL, (x * PIXELS, y * PIXELS, PIXELS, PIXELS))
        units = zip(movers.interpolated_positions, movers.radii, movers.states, self.selected, strict=True)
        for position, radius, state, selected in units:
            colour = STUCK if state == ow.MoverState.STUCK else SELECTED if selected else UNIT
            pygame.draw.circle(self.screen, colour, self.pixels(position), radius * PIXELS)
        hero = movers.interpolated_positions[movers.index(self.hero)]
        pygame.draw.circle(self.screen, HERO, self.pixels(hero), PIXELS / 4)
        if self.dragged_from:
            pygame.draw.rect(self.screen, SELECTED, self.box_to(pygame.mouse.get_pos()), 1)
        pygame.display.flip()

    def frame(self, seconds: float) -> bool:
        """Tells whether the game goes on."""
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return False
            self.handle(event)
        self.sim.advance(seconds)
        self.draw()
        return True


if __name__ == "__main__":
    ow.warm_up()
    game, clock = Game(), pygame.Clock()
    while game.frame(clock.tick(60) / 1000):
        pass
    pygame.quit()
