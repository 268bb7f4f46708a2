# Fictional talk, written and labelled by a model, for fitting the confidence of answers from words.
# Each line of `said` is one subtitle. A question's answers are its accepted forms: none if the talk
# does not answer it, and `moment` if the answer is the time of this item.
- said: |
    Police have closed the coast road at Tarn Head after a lorry overturned this morning.
    It was carrying 18 tonnes of frozen peas.
    The driver, who's 54, was flown to hospital with a broken leg.
    Inspector Dana Whitcombe said black ice was probably to blame.
    The road isn't expected to reopen until Friday.
    And buses, well, they're going the long way round, through Askby.
  questions:
    What was the truck carrying?: [peas]
    how old was the driver: ["54"]
    What caused the crash?: [ice]
    When will the road be open again?: [Friday]
    Was anyone hurt in the lorry accident?: ["yes", broken leg]
    Did the lorry driver die?: ["no", broken leg]
    When do they talk about the overturned lorry?: moment
    Qu'est-ce que le camion transportait ?: [peas]
    Что перевозил грузовик?: [peas]
    Is the coast road open?: ["no"]
    Was ice the likely cause?: ["yes"]
    Was the lorry driver drunk?: []
    When are the buses mentioned?: moment
    When do they talk about the airport?: []
    What is the lorry driver's name?: []
    Which hospital was the driver taken to?: []
    How fast was the lorry going?: []
    When did the train derail?: []
    Was the lorry insured?: []
    卡车司机叫什么名字？: []
- said: |
    So where were you last night?
    I told you, at my sister's.
    Don't lie to me, Jack. I rang her.
    Fine. I was at the casino.
    I lost the rent.
    All of it?
    Eight hundred. I'll get it back, Nora, I swear.
    You said that at Christmas.
    I'm taking the kids to Mum's, and I want you gone by Sunday.
  questions:
    How much money did Jack gamble away?: ["800"]
    Where is Nora taking the children?: [Mum]
    Why is Nora angry?: [rent, casino, lie]
    By when does Jack have to leave?: [Sunday]
    When does Jack admit that he lost the rent?: moment
    Wie viel Geld hat Jack verloren?: ["800"]
    Did Nora phone Jack's sister?: ["yes"]
    Was Jack really at his sister's?: ["no"]
    Does Jack own a car?: []
    When does Nora throw Jack out?: moment
    What is Jack's sister called?: []
    How many kids do Jack and Nora have?: []
    What card game did Jack play?: []
    When does Jack propose to Nora?: []
    Does Nora have a job?: []
- said: |
    Tired of cold feet?
    Snugs are knitted from real merino wool.
    They're just £19.99 a pair, and if you order before midnight, delivery's free.
    Call 0808 157 0142.
    Snugs. Warmth you can walk in.
  questions:
    what do the socks cost: ["19.99"]
    What's the slogan for Snugs?: [Warmth you can walk in]
    What number do I ring to order Snugs?: ["0808 157 0142"]
    ¿De qué están hechos los Snugs?: [wool]
    Is delivery free?: ["yes"]
    Are Snugs made of cotton?: ["no"]
    Are Snugs sold in shops?: []
    When is the advert for Snugs mentioned?: moment
    Where are Snugs made?: []
    What sizes do Snugs come in?: []
    How much are the gloves?: []
    Can Snugs go in the washing machine?: []
- said: |
    In rugby, Castlebrook beat Fenwick 24-17 last night, and go top of the league.
    Owen Tarrant scored two tries, the second with four minutes left.
    Fenwick played the second half with 14 men, after their captain was sent off.
    Castlebrook's coach, Ida Brandt, said that it was the ugliest win of her career.
    They travel to Port Ellis next Saturday.
  questions:
    Who won?: [Castlebrook]
    Who lost the rugby?: [Fenwick]
    What was the score?: [24-17]
    Who called it an ugly win?: [Ida Brandt]
    Did Fenwick win?: ["no", Castlebrook beat]
    At what point is the red card mentioned?: moment
    谁赢了橄榄球比赛？: [Castlebrook]
    Are Castlebrook top of the table?: ["yes"]
    Did it rain during the rugby?: []
    When is Owen Tarrant mentioned?: moment
    Who is Fenwick's captain?: []
    Who scored for Fenwick?: []
    Who won the cricket?: []
    How many people watched the rugby match?: []
    Who did not score a try?: []
    When do they mention the referee's injury?: []
    Кто судил матч?: []
- said: |
    Right, thanks everyone, let's start.
    So the launch was meant to be in March, but the batteries failed the heat test, so we're now looking at June.
    Priya, can you get a second quote from the supplier?
    Yep, I'll have it by Tuesday.
    Budget-wise we've spent 310,000 out of 400.
    I don't think we should hire anybody until the autumn.
    Agreed. And Tomas is going to redo the packaging.
  questions:
    When is the launch now?: [June]
    Why was the launch delayed?: [batteries, heat test]
    Who has to contact the supplier?: [Priya]
    How much of the budget has been used?: ["310,000"]
    What was said about hiring?: [autumn]
    Are they hiring right away?: ["no"]
    When do they discuss the budget?: moment
    Chi rifarà la confezione?: [Tomas]
    なぜ発売が遅れたのですか？: [batteries, heat test]
    Is the launch still in March?: ["no"]
    Have they gone over budget?: ["no"]
    Is the supplier in China?: []
    At what point does packaging come up?: moment
    At what point do they discuss salaries?: []
    Who supplies the batteries?: []
    What will the product sell for?: []
    Why was Tomas fired?: []
    When do they talk about the office party?: []
    What did Priya say about the marketing plan?: []
- said: |
    My guest this evening is the cellist Ruth Adeyemi. Welcome.
    Thank you, lovely to be here.
    You started very late, didn't you?
    I did, I was 15. Before that it was all swimming, really.
    And then my grandfather left me this instrument, which was made in Turin in 1790.
    Do you still get nervous?
    Oh, terribly. I eat a banana before every concert.
    I moved to Lisbon two years ago, and I teach there now, mostly.
  questions:
    What instrument does the guest play?: [cello, cellist]
    How old was Ruth when she took up the cello?: ["15"]
    Where does she live now?: [Lisbon]
    Who gave her the cello?: [grandfather]
    What did Ruth say about nerves?: [terribly, banana]
    Does she suffer from stage fright?: ["yes", terribly]
    أين تعيش روث الآن؟: [Lisbon]
    Does Ruth teach?: ["yes"]
    Has Ruth won any prizes?: []
    When does Ruth talk about her childhood?: moment
    When does Ruth talk about her children?: []
    How much is her cello worth?: []
    How old is Ruth Adeyemi?: []
    Where was Ruth born?: []
    When did her grandfather die?: []
    Is Ruth married?: []
    Wer war Ruths Lehrer?: []
    What does Ruth say about politics?: []
- said: |
    Die Stadt Lindau baut ein neues Hallenbad.
    Es kostet zwölf Millionen Euro und soll 2029 fertig sein.
    Bürgermeisterin Petra Vogel sagte, das alte Bad sei nicht mehr zu retten.
  questions:
    How much will the new swimming pool cost?: [zwölf Millionen]
    Wer ist Bürgermeisterin von Lindau?: [Petra Vogel]
    Wann soll das Hallenbad fertig sein?: ["2029"]
    Who designed the swimming pool?: []
    Wie tief ist das Becken?: []
- said: |
    Les boulangers de Nantes sont en grève depuis lundi.
    Ils protestent contre le prix de l'électricité, qui a doublé en un an.
    Le ministre les recevra jeudi à Paris.
  questions:
    Why are the bakers on strike?: [électricité]
    Quand le ministre recevra-t-il les boulangers ?: [jeudi]
    Combien de boulangers sont en grève ?: []
- said: |
    В Казани открылся новый музей железных дорог.
    Билет для взрослых стоит 400 рублей.
    Главный экспонат — паровоз, построенный в 1912 году.
  questions:
    How much is a ticket to the railway museum?: ["400"]
    Когда был построен паровоз?: ["1912"]
    Where has a railway museum opened?: [Казани]
    Who is the director of the railway museum?: []
    Во сколько закрывается музей?: []
